"""Bounds on what the server takes in, and on how long it keeps a request."""

import asyncio
from contextlib import suppress

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from capstext.server.responses import refusal

MAX_BODY_BYTES = 1_000_000
MAX_TEXTS = 1000
MAX_EXPLAINED_CHARACTERS = 100_000
# Occlusion runs the model once for each word, so its cost grows with the square of a text.
MAX_OCCLUDED_CHARACTERS = 2000
_UPLOAD_SECONDS = 10
_CLIENT_LEFT = 499  # the status that nginx logs for this; it reaches only the metrics


class Limits:
    """Middleware that admits each POST, reads its body, and ends it if its client leaves."""

    def __init__(self, app: ASGIApp, max_requests: int) -> None:
        self._app = app
        self._free_places = max_requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            await self._app(scope, receive, send)
            return
        if not self._free_places:
            await refusal(503, "The server is busy. Try again.")(scope, receive, send)
            return
        has_answered = False

        async def send_and_note(message: Message) -> None:
            nonlocal has_answered
            has_answered = True
            await send(message)

        self._free_places -= 1
        try:
            await self._answer(scope, receive, send_and_note)
            return
        except _ClientLeft:
            response = Response(status_code=_CLIENT_LEFT)
        except asyncio.CancelledError:
            # uvicorn cancels what is unfinished when it stops, and would log each as a crash.
            response = refusal(503, "The server is stopping. Try again.")
        finally:
            self._free_places += 1
        if not has_answered:
            with suppress(asyncio.CancelledError):
                await response(scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = await _read_body(scope, receive)
        if isinstance(body, Response):
            await body(scope, receive, send)
            return

        async def replay_body() -> Message:
            return {"type": "http.request", "body": body}

        # A timeout that is brought forward is asyncio's way to cancel a block from outside.
        deadline = asyncio.timeout(None)
        try:
            async with deadline:
                watcher = asyncio.create_task(_expire_on_disconnect(receive, deadline))
                try:
                    await self._app(scope, replay_body, send)
                finally:
                    watcher.cancel()
        except TimeoutError:
            if deadline.expired():
                raise _ClientLeft from None
            raise


class _ClientLeft(Exception):
    """The connection closed before the request was answered."""


async def _expire_on_disconnect(receive: Receive, deadline: asyncio.Timeout) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    deadline.reschedule(0)


async def _read_body(scope: Scope, receive: Receive) -> bytes | Response:
    """Return the body, or the refusal of one that is too large or too slow."""
    declared_bytes = int(dict(scope["headers"]).get(b"content-length", 0))
    body = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            while max(declared_bytes, len(body)) <= MAX_BODY_BYTES:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise _ClientLeft
                body += message.get("body", b"")
                if not message.get("more_body") and len(body) <= MAX_BODY_BYTES:
                    return bytes(body)
    except TimeoutError:
        return refusal(408, f"The body did not arrive within {_UPLOAD_SECONDS} seconds.")
    return refusal(413, f"The body is over the limit of {MAX_BODY_BYTES:,} bytes.")
