"""Dynamic routing in ONNX, of I input capsules of K dimensions to J class capsules of D.

B counts texts, T their positions, and N words or rows. Each `route_` function returns the class
capsules before the last squash. Positions or words are the last axis throughout: capsule axes are
short, and ONNX Runtime vectorises only along the last one.
"""

from capstext.nn.capsules import ClassCapsules
from capstext.nn.onnx.graph import Value
from capstext.nn.onnx.layers import softmax_parts, squashing


def agreements(classes: ClassCapsules, outputs: Value, raw: Value, gain: float = 1) -> Value:
    """Return the products, [B, I, J, T], of `outputs` [J, B, D] with the votes of `raw`."""
    inputs, labels, input_size, _ = classes.weight.shape
    queries = outputs @ (classes.weight * gain).permute(1, 3, 0, 2).flatten(2)  # [J, B, I * K]
    return queries.reshape(labels, -1, inputs, input_size).transpose(1, 2, 0, 3) @ raw


def route_texts(
    classes: ClassCapsules, raw: Value, activation: Value, gain: float
) -> tuple[Value, Value]:
    """Route unsquashed capsules [B, I, K, T], with activations [B, I, 1, T], to [J, B, D].

    Also return each vote's weight, [B, I, J or 1, T]: coupling, activation and squash multiplied.
    """
    weight, bias = classes.weight, classes.bias
    assert bias is not None
    inputs, labels, input_size, size = weight.shape
    shrink = squashing(raw, axis=2)  # [B, I, 1, T]; u is raw times this
    strength = activation * shrink
    raw_rows = raw.transpose(0, 1, 3, 2)  # [B, I, T, K]

    to_classes = weight.permute(0, 2, 1, 3).reshape(inputs * input_size, -1) * gain / labels
    pooled = (strength @ raw_rows).reshape(0, -1)  # [B, I * K]; all couplings start equal
    totals = (pooled @ to_classes).reshape(0, labels, size).transpose(1, 0, 2) + bias[:, None]
    per_class = weight.transpose(0, 1).flatten(1, 2) * gain  # [J, I * K, D]
    outputs = weights = None
    for _ in range(classes.iterations - 1):
        outputs = _add_squashed(outputs, totals, axis=2)
        powers, denominator = softmax_parts(agreements(classes, outputs, raw) * shrink, axis=2)
        weights = powers * (strength / denominator)
        coupled = (weights @ raw_rows).transpose(2, 0, 1, 3)  # [J, B, I, K]
        totals = coupled.reshape(labels, -1, inputs * input_size) @ per_class + bias[:, None]
    if weights is None:  # one iteration, with equal couplings
        weights = strength / float(labels)
    return totals, weights


def route_words(classes: ClassCapsules, raw: Value, gain: float) -> Value:
    """Route each word's few unsquashed capsules, [I * K, N], to [J, D, N]."""
    graph = raw.graph
    weight, bias = classes.weight, classes.bias
    assert bias is not None
    inputs, labels, input_size, size = weight.shape
    raw = raw.reshape(inputs, input_size, -1)
    capsules = raw * squashing(raw, axis=1)
    # Votes for a batch fit the cache, and building them once is cheaper than two more products.
    to_votes = weight.transpose(2, 3).reshape(inputs, labels * size, input_size)
    votes = graph.op("MatMul", to_votes, capsules).reshape(inputs, labels, size, -1)

    to_classes = weight.permute(1, 3, 0, 2).reshape(labels * size, -1) * gain / labels
    totals = graph.op("MatMul", to_classes, capsules.reshape(inputs * input_size, -1))
    totals = totals.reshape(labels, size, -1) + bias[..., None]  # all couplings start equal
    outputs = None
    for _ in range(classes.iterations - 1):
        outputs = _add_squashed(outputs, totals, axis=1)
        powers, denominator = softmax_parts((votes * outputs).sum(2), axis=1)  # [I, J, 1, N]
        totals = (votes * (powers / (denominator / gain))).sum(0, keep=False) + bias[..., None]
    return totals


def route_pairs(classes: ClassCapsules, capsules: Value) -> Value:
    """Route many squashed capsules, [I, K, N], to [J, D, N] without building their votes.

    I and N may each be spread over several axes.
    """
    inputs, labels, input_size, _ = classes.weight.shape
    u = capsules.reshape(inputs, input_size, -1)
    weight = classes.weight.permute(1, 3, 0, 2).flatten(2)  # [J, D, I * K]
    to_classes = u.graph.op("Identity", weight)  # one copy in the file, however often it is used
    to_inputs = to_classes.transpose(0, 2, 1)
    totals = to_classes @ (u.reshape(inputs * input_size, -1) / float(labels))
    outputs = None
    for _ in range(classes.iterations - 1):
        outputs = _add_squashed(outputs, totals, axis=1)
        queries = (to_inputs @ outputs).reshape(labels, inputs, input_size, -1)  # [J, I, K, N]
        logits = (queries * u).sum(2)
        powers, denominator = softmax_parts(logits, axis=0)  # [J, I, 1, N]
        totals = to_classes @ (powers / denominator * u).reshape(labels, inputs * input_size, -1)
    return totals


def _add_squashed(outputs: Value | None, totals: Value, axis: int) -> Value:
    """Return the sum of the class capsules so far, from which the routing logits follow."""
    squashed = totals * squashing(totals, axis)
    return squashed if outputs is None else outputs + squashed
