"""A time limit for every connection on which the server is waiting for the client."""

import asyncio

from uvicorn.protocols.http.auto import AutoHTTPProtocol

WAITING_SECONDS = 10
_CHECK_SECONDS = 1


class TimedProtocol(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
    """uvicorn waits without end for a request's head, and for its answer to be read."""

    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(transport)
        self._seconds_waited = 0
        self._last_request: object = None
        self._timer = self.loop.call_later(_CHECK_SECONDS, self._check)

    def connection_lost(self, error: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(error)

    def _check(self) -> None:
        request = self.cycle  # uvicorn's state of the latest request on this connection
        is_answering = request and not request.response_complete and not self.flow.write_paused
        if is_answering or request is not self._last_request:
            self._seconds_waited = 0
        else:
            self._seconds_waited += _CHECK_SECONDS
        self._last_request = request
        if self._seconds_waited >= WAITING_SECONDS:
            self.transport.abort()
        else:
            self._timer = self.loop.call_later(_CHECK_SECONDS, self._check)
