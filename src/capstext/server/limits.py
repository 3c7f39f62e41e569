"""Bounds on what the server takes in, and so on its memory."""

import asyncio
import json
from typing import Any

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 1_000_000
MAX_TEXTS = 1000
# Occlusion runs the model once for each word, so its cost grows with the square of a text.
MAX_EXPLAINED_CHARACTERS = {"routing": 100_000, "occlusion": 2000}
_UPLOAD_SECONDS = 10
_MAX_CAUSE_CHARACTERS = 1000


def json_response(content: Any, status: int = 200) -> Response:
    """Answer in ASCII, which can carry half of a surrogate pair back to a client that sent one."""
    headers = {"Retry-After": "1"} if status == 503 else None
    return Response(json.dumps(content, separators=(",", ":")), status, headers, "application/json")


def refusal(status: int, cause: str) -> Response:
    if len(cause) > _MAX_CAUSE_CHARACTERS:  # it quotes a long key or value of the request
        cause = f"{cause[: _MAX_CAUSE_CHARACTERS // 2]}...{cause[-_MAX_CAUSE_CHARACTERS // 2 :]}"
    return json_response({"detail": cause}, status)


class Limits:
    """Reads each POST's body before the application sees it, unless too many are under way."""

    def __init__(self, app: ASGIApp, most_requests: int) -> None:
        self._app, self._room = app, most_requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self._app(scope, receive, send)
        if not self._room:
            return await refusal(503, "The server is busy. Try again.")(scope, receive, send)
        self._room -= 1
        try:
            body = await _read_body(scope, receive)
            if isinstance(body, Response):
                return await body(scope, receive, send)
            messages: list[Message] = [{"type": "http.request", "body": body}]

            async def replay() -> Message:
                return messages.pop() if messages else await receive()

            return await self._app(scope, replay, send)
        finally:
            self._room += 1


async def _read_body(scope: Scope, receive: Receive) -> bytes | Response:
    declared, body = int(dict(scope["headers"]).get(b"content-length", 0)), bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            while max(declared, len(body)) <= MAX_BODY_BYTES:
                message = await receive()
                body += message.get("body", b"")
                if not message.get("more_body") and len(body) <= MAX_BODY_BYTES:
                    return bytes(body)
    except TimeoutError:
        return refusal(408, f"The body did not arrive within {_UPLOAD_SECONDS} seconds.")
    return refusal(413, f"The body is over the limit of {MAX_BODY_BYTES:,} bytes.")
