"""A time limit for every connection on which the server is waiting for the client."""

import asyncio
from typing import Any

from uvicorn.protocols.http.auto import AutoHTTPProtocol

WAITING_SECONDS = 10
_CHECK_SECONDS = 1


class TimedProtocol(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
    """uvicorn waits without end for a request's head, and for its answer to be read."""

    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(transport)
        self._waited, self._last_request = 0, None
        self._timer: Any = self.loop.call_later(_CHECK_SECONDS, self._check)

    def connection_lost(self, error: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(error)

    def _check(self) -> None:
        request = self.cycle
        is_ours = request and not request.response_complete and not self.flow.write_paused
        is_moving = is_ours or request is not self._last_request
        self._waited, self._last_request = 0 if is_moving else self._waited + 1, request
        if self._waited * _CHECK_SECONDS >= WAITING_SECONDS:
            self.transport.abort()
        else:
            self._timer = self.loop.call_later(_CHECK_SECONDS, self._check)
