"""What Prometheus reads at /metrics."""

import collections
import os
import time
from collections.abc import Callable
from functools import cache, partial
from itertools import chain, compress
from typing import Any

import prometheus_client as prometheus
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from capstext.outputs.output import Fields, Output
from capstext.outputs.targets import SeveralTargets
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
        self._turned_away = counter("turned_away", "Those given no answer.")
        self._target_labels = counter("target_labels", "Labels by target.", ["target", "label"])
        self._target_turned_away = counter("target_turned_away", "Withheld answers.", ["target"])
        self._numbers = prometheus.Summary(
            "numbers", "Numbers given.", ["target"], namespace="capstext", registry=self._registry
        )

    def count_answers(self, predictions: list[Fields], output: Output) -> None:
        """Count the inputs, and each one's label, labels, tags or number."""
        self._inputs.inc(len(predictions))
        if not isinstance(output, SeveralTargets):
            name = printable(output.manifest.columns.label_column or "value")
            self._turned_away.inc(
                self._count_given(predictions, output, name, self._labels).count(False)
            )
            return
        by_target = []
        for target, own in output.outputs.items():
            name, answers = printable(target), [fields[target] for fields in predictions]
            series = partial(self._target_labels.labels, name)
            by_target.append(self._count_given(answers, own, name, series))
            self._target_turned_away.labels(name).inc(by_target[-1].count(False))
        self._turned_away.inc(sum(not any(row) for row in zip(*by_target, strict=True)))

    def _count_given(
        self,
        predictions: list[Fields],
        output: Output,
        target: str,
        series_of_label: Callable[[str], prometheus.Counter],
    ) -> list[bool]:
        """Count one target's answers, and say which inputs have any."""
        given = [_given(fields, output) for fields in predictions]
        if output.manifest.number:
            numbers = self._numbers.labels(target)
            for fields in compress(predictions, given):
                numbers.observe(fields["value"])
        else:
            for label, count in collections.Counter(chain(*given)).items():
                series_of_label(printable(str(output.label_in(label)))).inc(count)
        return list(map(bool, given))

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


def _given(fields: Fields, output: Output) -> list[Any]:
    """List an input's labels, its tags or its number, but for any that were withheld."""
    answer, _ = output.summary(fields)
    return [each for each in (answer if isinstance(answer, list) else [answer]) if each is not None]
