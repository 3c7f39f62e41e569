"""What Prometheus reads at /metrics."""

import collections
import os
import time
from functools import cache, partial
from itertools import chain

import prometheus_client as prometheus
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from capstext.data.labels import Label
from capstext.outputs.output import Fields, Output
from capstext.text.printable import printable

_ROUTES = "/predict", "/explain", "/health"  # any other path would make a series of its own
_BUCKETS = 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10  # in seconds


class Metrics:
    def __init__(self) -> None:
        self._registry = prometheus.CollectorRegistry()
        counter = partial(prometheus.Counter, namespace="capstext", registry=self._registry)
        histogram = partial(prometheus.Histogram, namespace="capstext", registry=self._registry)
        requests = counter("requests", "Requests.", ["route", "status"])
        seconds = histogram("request_seconds", "Time to answer.", ["route"], buckets=_BUCKETS)
        labels = counter("labels", "Labels or tags given.", ["label"])
        # Finding a series takes longer than adding to it, and every request needs three.
        self._requests = cache(requests.labels)
        self._seconds = cache(seconds.labels)
        self._labels = cache(labels.labels)
        self._inputs = counter("inputs", "Texts or sentences predicted.")
        self._turned_away = counter("turned_away", "Those given no label.")

    def count_answers(self, predictions: list[Fields], output: Output) -> None:
        """Count the inputs, and each one's label, labels or tags."""
        labels_by_input = [_given_labels(fields, output) for fields in predictions]
        self._inputs.inc(len(labels_by_input))
        self._turned_away.inc(labels_by_input.count([]))
        for label, count in collections.Counter(chain(*labels_by_input)).items():
            self._labels(printable(str(output.label_in(label)))).inc(count)

    def middleware(self, app: ASGIApp) -> ASGIApp:
        """Wrap an application, so that each of its answers is counted and timed."""

        async def timed(scope: Scope, receive: Receive, send: Send) -> None:
            started = time.perf_counter()

            async def count_and_send(message: Message) -> None:
                if message["type"] == "http.response.start":
                    route = scope["path"] if scope["path"] in _ROUTES else "other"
                    self._requests(route, message["status"]).inc()
                    self._seconds(route).observe(time.perf_counter() - started)
                await send(message)

            await app(scope, receive, count_and_send)

        return timed

    def page(self) -> Response:
        registry = self._registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:  # add up the files of all the workers
            registry = prometheus.CollectorRegistry()
            MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return Response(
            prometheus.generate_latest(registry), media_type=prometheus.CONTENT_TYPE_LATEST
        )


def _given_labels(fields: Fields, output: Output) -> list[Label]:
    answer, _ = output.summary(fields)
    labels = answer if isinstance(answer, list) else [answer]
    # None is one that was withheld, and a number is no label.
    return [label for label in labels if isinstance(label, str | int)]
