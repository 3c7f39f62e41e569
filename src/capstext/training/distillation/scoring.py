"""A teacher's scorer, as fast as this machine allows."""

from importlib.util import find_spec

import torch

from capstext.inference.scorer import Scorer
from capstext.nn.transformer import has_bfloat16
from capstext.storage.bundle import Bundle
from capstext.text.bags import Floats, Integers
from capstext.training.pretrained_encoder import StoredTransformer


def teachers_scorer(teacher: Bundle, device: torch.device) -> Scorer:
    """On a GPU, or in bfloat16, torch runs a transformer faster than ONNX Runtime does."""
    scorer, stored = Scorer(teacher, torch.get_num_threads()), StoredTransformer.inside(teacher)
    is_faster = device.type != "cpu" or has_bfloat16(device)
    if not (scorer.reader and stored and is_faster and find_spec("transformers")):
        return scorer
    with torch.random.fork_rng([]):
        transformer = stored.reader().to(device)

    @torch.no_grad()
    def states(vectors: Floats, mask: Integers) -> Floats:
        tensors = (torch.from_numpy(array).to(device) for array in (vectors, mask))
        return transformer.forward_autocast(*tensors).numpy(force=True)

    scorer.reader.states = states
    return scorer
