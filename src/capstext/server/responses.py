"""The server's answers in JSON."""

import json
from collections.abc import Mapping

from starlette.responses import Response

_MAX_CAUSE_CHARACTERS = 1000


def json_response(content: Mapping[str, object], status: int = 200) -> Response:
    """Answer in ASCII, which can carry half of a surrogate pair back to a client that sent one."""
    headers = {"Retry-After": "1"} if status == 503 else None
    return Response(json.dumps(content, separators=(",", ":")), status, headers, "application/json")


def refusal(status: int, cause: str) -> Response:
    if len(cause) > _MAX_CAUSE_CHARACTERS:  # it quotes a long key or value of the request
        half = _MAX_CAUSE_CHARACTERS // 2
        cause = f"{cause[:half]}...{cause[-half:]}"
    return json_response({"detail": cause}, status)
