"""What Prometheus reads at /metrics."""

import collections
import os
import time
from typing import Any

import prometheus_client as prometheus
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from capstext.outputs.output import Fields, Output
from capstext.text.printable import printable

_ROUTES = "/predict", "/explain", "/health"  # any other path would make a series of its own
_SECONDS = 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10


class Metrics:
    def __init__(self) -> None:
        self._registry = prometheus.CollectorRegistry()
        own: dict[str, Any] = {"namespace": "capstext", "registry": self._registry}
        self._requests = prometheus.Counter("requests", "Requests.", ["route", "status"], **own)
        self._seconds = prometheus.Histogram(
            "request_seconds", "Time to answer.", ["route"], buckets=_SECONDS, **own
        )
        self._labels = prometheus.Counter("labels", "Labels or tags given.", ["label"], **own)
        self._inputs = prometheus.Counter("inputs", "Texts or sentences predicted.", **own)
        self._turned_away = prometheus.Counter("turned_away", "Those given no label.", **own)

    def count_answers(self, predictions: list[Fields], output: Output) -> None:
        """Count each input's label, labels or tags. None stands for one that was withheld."""
        answers = (output.summary(fields)[0] for fields in predictions)
        given = [
            [label for label in (x if isinstance(x, list) else [x]) if label is not None]
            for x in answers
        ]
        self._inputs.inc(len(given))
        self._turned_away.inc(given.count([]))
        for label, count in collections.Counter(x for own in given for x in own).items():
            self._labels.labels(printable(str(output.label_in(label)))).inc(count)

    def timing(self, app: ASGIApp) -> ASGIApp:
        """Wrap an application, so that each of its answers is counted and timed."""

        async def timed(scope: Scope, receive: Receive, send: Send) -> None:
            started = time.perf_counter()

            async def note(message: Message) -> None:
                if message["type"] == "http.response.start":
                    route = scope["path"] if scope["path"] in _ROUTES else "other"
                    self._requests.labels(route, message["status"]).inc()
                    self._seconds.labels(route).observe(time.perf_counter() - started)
                await send(message)

            await app(scope, receive, note)

        return timed

    def page(self) -> Response:
        registry = self._registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:  # add up the files of all the workers
            MultiProcessCollector(registry := prometheus.CollectorRegistry())  # type: ignore[no-untyped-call]
        return Response(
            prometheus.generate_latest(registry), media_type=prometheus.CONTENT_TYPE_LATEST
        )
