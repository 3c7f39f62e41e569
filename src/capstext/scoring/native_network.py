"""Run the fast preset's capsule networks in native code, straight from their saved weights."""

import math
from collections.abc import Mapping

import numpy as np

from capstext import native
from capstext.native.alignment import aligned_empty
from capstext.storage.arrays import Array, Arrays
from capstext.storage.network import SavedNetwork
from capstext.text.bags import Bags, Floats
from capstext.text.sums import sum_rows
from capstext.text.tag_parts import PART_SCALE, first_values, parts_of

_PANEL = 16  # as in native/c/network.h, which describes the layout
_MAX_LABELS = 1 << 14  # as in native/c/module.c
_JOINT_WORDS = 1024  # at once, so that their states stay in the processor's cache
_JOINT = "head.parts"
# From a convolution's three taps to the six matrices of Winograd's F(4, 3): see native/c/encoder.h.
_WINOGRAD = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_IN_EVERY_OUTPUT = 1  # the product that all four outputs add, and which so takes the bias


class NativeNetwork:
    """Gives what the word graph and the batch graph do, without padding or copies in between."""

    def __init__(self, saved: SavedNetwork) -> None:
        arrays = _with_plain_head(saved.arrays)
        config = saved.manifest.config
        self.width = config.width
        self._is_tagger = saved.manifest.task == "tag"
        _check_shapes(arrays, self.width, self._is_tagger)
        # The kinds of primary capsule and the labels, and the size of a capsule of each.
        kinds, self.labels, kind_size, label_size = arrays["head.classes.weight"].shape
        self._shape = (  # in the order in which native/c/module.c reads it
            self.width,
            bytes(config.dilations),
            kinds,
            kind_size,
            self.labels,
            label_size,
            config.routing_iterations,
            self._is_tagger,
            math.exp(arrays["head.log_scale"].item()),
        )
        layers = _head_layers(arrays)
        for number in range(1, len(config.dilations)):
            layers += _winograd_layers(*_convolution(arrays, number))
        self._weights = _aligned(layers)

        # A word's three terms in the first convolution depend on it alone, so they are cached.
        weight, bias = _convolution(arrays, 0)
        taps = weight.transpose(1, 2, 0).reshape(self.width, -1)  # [width, 3 * width]
        self._taps = _aligned([_packed(taps, np.pad(bias, self.width))])  # the middle has the bias
        projection = arrays.get("embedder.projection.weight")
        if projection is not None:
            self._projection = _aligned([_packed(projection.T, arrays["embedder.projection.bias"])])

    def word_rows(self, inputs: Mapping[str, Floats]) -> Floats:
        """Return each word's embedding and its three taps, [words, 4, width]."""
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
        native.core.score(*windows.arrays(), table, self._shape, self._weights, scores)
        return scores

    def terms(self, windows: Bags, table: Floats) -> list[Floats]:
        """Return a classifier's scores, and the biases and words' terms in their capsules' lengths.

        The first two are [windows, labels], and the last is [words, labels].
        """
        columns = self.labels + -self.labels % _PANEL
        scores = np.empty((len(windows), self.labels), np.float32)
        biases = np.empty((len(windows), columns), np.float32)
        terms = np.empty((windows.sizes.sum(), columns), np.float32)
        native.core.score(
            *windows.arrays(), table, self._shape, self._weights, scores, terms=terms, biases=biases
        )
        return [scores, biases[:, : self.labels], terms[:, : self.labels]]


class NativeJointNetwork(NativeNetwork):
    """Scores tags of several columns.

    The capsules score only the first column's values. One product then turns those scores, and
    the word's state, into the scores of whole tags.
    """

    def __init__(self, saved: SavedNetwork) -> None:
        super().__init__(saved)
        self._first_value_count = self.labels
        tags = list(map(str, saved.manifest.labels))
        self.labels = len(tags)
        firsts = first_values(tags)  # [tags]
        parts = parts_of(tags)
        table = saved.arrays[_JOINT]  # [parts, width + 1], with a bias last
        has_every_part = table.shape == (parts.ids.max() + 1, self.width + 1)
        if not has_every_part or firsts.max() + 1 != self._first_value_count:
            raise ValueError(f"{_JOINT} does not suit the tags")
        sums = sum_rows(parts, table.astype(np.float32))  # [tags, width + 1]
        starts_tag = np.arange(self._first_value_count)[:, None] == firsts  # [first values, tags]
        weight = _in_whole_panels(np.vstack([sums[:, :-1].T * PART_SCALE, starts_tag]))
        self._padded_labels = weight.shape[1]
        self._joint = _aligned([_packed(weight, _in_whole_panels(sums[:, -1]))])

    def scores(self, windows: Bags, table: Floats) -> Floats:
        scores = np.empty((windows.sizes.sum(), self.labels), np.float32)
        cuts = np.flatnonzero(np.diff(windows.sizes.cumsum() // _JOINT_WORDS)) + 1
        done = 0
        for run in map(windows.take, np.split(np.arange(len(windows)), cuts)):
            words = len(run.ids)
            states = np.empty((words, self.width), np.float32)
            firsts = np.empty((words, self._first_value_count), np.float32)
            native.core.score(
                *run.arrays(), table, self._shape, self._weights, firsts, states=states
            )
            padded = _dense(np.hstack([states, firsts]), self._joint, self._padded_labels)
            scores[done : done + words] = padded[:, : self.labels]
            done += words
        return scores


def native_network_of(saved: SavedNetwork) -> NativeNetwork | None:
    """Return None if the graphs must run instead."""
    manifest = saved.manifest
    if not (native.is_on and manifest.runtime.runs_natively):
        return None
    if len(manifest.labels) > _MAX_LABELS:
        return None
    return NativeJointNetwork(saved) if manifest.runtime.shares_parts else NativeNetwork(saved)


def _convolution(arrays: Arrays, number: int) -> tuple[Array, Array]:
    """Return a convolution's weight, [outputs, inputs, 3], and its bias."""
    name = f"encoder.convolutions.{number}"
    return arrays[f"{name}.weight"], arrays[f"{name}.bias"]


def _winograd_layers(weight: Array, bias: Array) -> list[Floats]:
    matrices = np.einsum("mt,oit->mio", _WINOGRAD, weight)  # [6, inputs, outputs]
    return [_packed(matrix, bias * (m == _IN_EVERY_OUTPUT)) for m, matrix in enumerate(matrices)]


def _with_plain_head(arrays: Arrays) -> Arrays:
    """Name the weights of a joint head's first column as those of a head by itself."""
    return {name.replace("head.first.", "head."): array for name, array in arrays.items()}


def _check_shapes(arrays: Arrays, width: int, is_tagger: bool) -> None:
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


def _head_layers(arrays: Arrays) -> list[Floats]:
    """Pack the attention's weights, and then the primary and the class capsules as dense layers."""
    weight, bias = arrays["head.classes.weight"], arrays["head.classes.bias"]
    kinds, labels, kind_size, label_size = weight.shape
    places = 1 << (kinds - 1).bit_length()

    def in_columns(values: Array) -> Array:
        """Move a first axis of [kinds * kind_size] last, in the order of native/c/primary.h."""
        spread = np.zeros((kind_size, places, *values.shape[1:]), np.float32)
        spread[:, :kinds] = values.reshape(kinds, kind_size, *values.shape[1:]).swapaxes(0, 1)
        return _in_whole_panels(spread.reshape(kind_size * places, *values.shape[1:]).T)

    primary = in_columns(arrays["head.primary.convolution.weight"][..., 0])  # [width, columns]
    primary_bias = in_columns(arrays["head.primary.convolution.bias"])

    # A softmax over positions ignores the attention's bias.
    attention = np.zeros((places, len(primary)), np.float32)
    attention[:kinds] = arrays.get("head.attention.weight", 0)
    features = np.arange(len(primary))
    attention = attention[(features ^ np.arange(places)[:, None]) % places, features]

    # From the columns to their votes. The bias is reshaped with them, as a last row.
    of_columns = in_columns(weight.transpose(0, 2, 3, 1).reshape(kinds * kind_size, -1)).T
    rows = np.vstack([of_columns.reshape(-1, label_size, labels), bias.T[None]])
    panels = _in_whole_panels(rows).reshape(len(rows), label_size, -1, _PANEL)
    votes = panels.swapaxes(1, 2).reshape(len(rows), -1)  # [columns + 1, padded votes]
    return [attention.ravel(), _packed(primary, primary_bias), _packed(votes[:-1], votes[-1])]


def _in_whole_panels(values: Array) -> Array:
    """Add zeros to the last axis, to fill whole panels."""
    padding = [(0, 0)] * values.ndim
    padding[-1] = 0, -values.shape[-1] % _PANEL
    return np.pad(values, padding)


def _packed(weight: Array, bias: Array) -> Floats:
    """Lay a [inputs, outputs] matrix out panel by panel, and then its bias."""
    panels = weight.reshape(len(weight), -1, _PANEL).swapaxes(0, 1)
    return np.concatenate([panels.ravel(), bias], dtype=np.float32)


def _aligned(parts: list[Floats]) -> Floats:
    """Join arrays from the start of a cache line."""
    return np.concatenate(parts, out=aligned_empty((sum(map(len, parts)),), np.dtype(np.float32)))


def _dense(rows: Floats, weights: Floats, outputs: int) -> Floats:
    out = np.empty((len(rows), outputs), np.float32)
    native.core.dense(rows, rows.shape, weights, outputs, out)
    return out


def _normalised(rows: Floats) -> Floats:
    normed = np.empty_like(rows)
    native.core.normalise(rows, rows.shape, normed)
    return normed
