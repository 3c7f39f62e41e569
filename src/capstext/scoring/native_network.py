"""Run the fast preset's capsule networks in native code, straight from their saved weights."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capstext import native
from capstext.storage.network import SavedNetwork
from capstext.text.bags import Bags, Floats
from capstext.text.sums import sum_rows
from capstext.text.tag_parts import PART_SCALE, first_values, parts_of

_PANEL = 16  # as in native/c/network.h, which describes the layout
_MOST_OUTPUTS = 1 << 14  # as in native/c/module.c
_CACHE_LINE = 64
_JOINT_WORDS = 1024  # at once, so that their states stay in the processor's cache
_JOINT = "head.parts"


class NativeNetwork:
    """Gives what the word graph and the batch graph do, without padding or copies in between."""

    def __init__(self, saved: SavedNetwork) -> None:
        arrays, config = _with_plain_head(saved.arrays), saved.manifest.config
        kinds, self.labels, kind_size, label_size = arrays["head.classes.weight"].shape
        self.width, self._is_tagger = config.width, saved.manifest.task == "tag"
        _check_shapes(arrays, self.width, self._is_tagger)
        sizes = kinds, kind_size, self.labels, label_size, config.routing_iterations
        scale = math.exp(arrays["head.log_scale"].item())
        self._shape = self.width, bytes(config.dilations), *sizes, self._is_tagger, scale
        first, *others = (
            (arrays[f"encoder.convolutions.{n}.weight"], arrays[f"encoder.convolutions.{n}.bias"])
            for n in range(len(config.dilations))
        )
        later = [_packed(w.transpose(2, 1, 0).reshape(-1, self.width), b) for w, b in others]
        self._weights = _aligned([*_head_layers(arrays), *later])
        taps = first[0].transpose(1, 2, 0).reshape(self.width, -1)  # [width, 3 * width]
        self._taps = _aligned([_packed(taps, np.pad(first[1], self.width))])
        if (weight := arrays.get("embedder.projection.weight")) is not None:
            self._projection = _aligned([_packed(weight.T, arrays["embedder.projection.bias"])])

    def word_rows(self, inputs: Mapping[str, Floats]) -> Floats:
        """Return each word's embedding, and its three parts of the first convolution."""
        parts = []
        if "pretrained" in inputs:
            parts.append(_dense(inputs["pretrained"], self._projection, self.width))
        if "spelling" in inputs:
            parts.append(_normalised(inputs["spelling"]))
        vectors = sum(parts[1:], parts[0])
        taps = _dense(_normalised(vectors), self._taps, 3 * self.width)
        return np.concatenate([vectors, taps], 1).reshape(-1, 4, self.width)

    def scores(self, windows: Bags, table: Floats) -> Floats:
        """Return a row for each window, or a tagger's for each word of each window."""
        rows = int(windows.sizes.sum()) if self._is_tagger else len(windows)
        scores = np.empty((rows, self.labels), np.float32)
        native.core.score(windows.arrays(), table, self._shape, self._weights, scores)
        return scores


class NativeJointNetwork(NativeNetwork):
    """Scores tags of several columns, by one product of each word's state and its first scores."""

    def __init__(self, saved: SavedNetwork) -> None:
        super().__init__(saved)
        tags, table = list(map(str, saved.manifest.labels)), saved.arrays[_JOINT]
        firsts, parts = first_values(tags), parts_of(tags)
        if table.shape != (parts.ids.max() + 1, self.width + 1) or firsts.max() + 1 != self.labels:
            raise ValueError(f"{_JOINT} does not suit the tags")
        sums = sum_rows(parts, table.astype(np.float32))  # [tags, width + 1]
        choice = np.arange(self.labels)[:, None] == firsts
        weight = np.vstack([sums[:, :-1].T * PART_SCALE, choice])
        self._joint = _aligned([_packed(_filled(weight), _filled(sums[:, -1]))])
        self._firsts, self.labels = self.labels, len(tags)

    def scores(self, windows: Bags, table: Floats) -> Floats:
        scores, done = np.empty((windows.sizes.sum(), self.labels), np.float32), 0
        cuts = np.flatnonzero(np.diff(windows.sizes.cumsum() // _JOINT_WORDS)) + 1
        for run in map(windows.take, np.split(np.arange(len(windows)), cuts)):
            words = len(run.ids)
            states, firsts = (np.empty((words, n), np.float32) for n in (self.width, self._firsts))
            native.core.score(run.arrays(), table, self._shape, self._weights, firsts, states)
            both = np.hstack([states, firsts])
            found = _dense(both, self._joint, self.labels + -self.labels % _PANEL)
            scores[done : (done := done + words)] = found[:, : self.labels]
        return scores


def native_network_of(saved: SavedNetwork) -> NativeNetwork | None:
    """Return None if the graphs must run instead."""
    manifest = saved.manifest
    if not (native.is_on and manifest.runtime.runs_natively):
        return None
    if len(manifest.labels) > _MOST_OUTPUTS:
        return None
    return NativeJointNetwork(saved) if manifest.runtime.shares_parts else NativeNetwork(saved)


def _with_plain_head(arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Name the weights of a joint head's first column as those of a head by itself."""
    return {name.replace("head.first.", "head."): array for name, array in arrays.items()}


def _check_shapes(arrays: Mapping[str, NDArray[Any]], width: int, is_tagger: bool) -> None:
    """Refuse what padding would hide from the native code, which only counts the weights."""
    kinds, labels, kind_size, label_size = arrays["head.classes.weight"].shape
    shapes = {
        "head.classes.bias": (labels, label_size),
        "head.primary.convolution.weight": (kinds * kind_size, width, 1),
        "head.primary.convolution.bias": (kinds * kind_size,),
        "head.attention.weight": None if is_tagger else (kinds, width),
    }
    for name, shape in shapes.items():
        if getattr(arrays.get(name), "shape", None) != shape:
            raise ValueError(f"{name} does not suit the other weights")


def _head_layers(arrays: Mapping[str, NDArray[Any]]) -> list[Floats]:
    weight, bias = arrays["head.classes.weight"], arrays["head.classes.bias"]
    kinds, labels, kind_size, label_size = weight.shape
    primary = _filled(arrays["head.primary.convolution.weight"][..., 0].T)
    attention = arrays.get("head.attention.weight", np.zeros((1, len(primary))))
    # A softmax over positions ignores the attention's bias.
    biases = np.pad(_filled(arrays["head.primary.convolution.bias"]), (0, _PANEL))
    owners = np.arange(primary.shape[1])[:, None] // kind_size == np.arange(_PANEL)
    rows = np.vstack([weight.transpose(0, 2, 3, 1).reshape(-1, label_size, labels), bias.T[None]])
    panels = _filled(rows).reshape(len(rows), label_size, -1, _PANEL)
    classes = panels.swapaxes(1, 2).reshape(len(rows), -1)  # [I * K + 1, J / PANEL * D * PANEL]
    return [
        _packed(np.hstack([primary, _filled(attention.T)]), biases),
        _packed(owners, np.zeros(_PANEL)),
        _packed(classes[: kinds * kind_size], classes[-1]),
    ]


def _filled(values: NDArray[Any]) -> NDArray[Any]:
    """Add zeros to the last axis, to fill whole panels."""
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % _PANEL)])


def _packed(weight: NDArray[Any], bias: NDArray[Any]) -> Floats:
    """Lay a [inputs, outputs] matrix out panel by panel, and then its bias."""
    panels = weight.reshape(len(weight), -1, _PANEL).swapaxes(0, 1)
    return np.concatenate([panels.ravel(), bias], dtype=np.float32)


def _aligned(parts: list[Floats]) -> Floats:
    """Join arrays from the start of a cache line, so that no load spans two lines."""
    size = sum(map(len, parts))
    room = np.empty(size + _PANEL, np.float32)
    return np.concatenate(parts, out=room[-room.ctypes.data % _CACHE_LINE // 4 :][:size])


def _dense(rows: Floats, weights: Floats, outputs: int) -> Floats:
    out = np.empty((len(rows), outputs), np.float32)
    native.core.dense(rows, rows.shape, weights, outputs, out)
    return out


def _normalised(rows: Floats) -> Floats:
    normed = np.empty_like(rows)
    native.core.normalise(rows, rows.shape, normed)
    return normed
