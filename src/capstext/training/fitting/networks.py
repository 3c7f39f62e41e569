"""Build a network in torch, and move its weights to and from their saved form."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Lock

import numpy as np
import torch

from capstext.config import Config
from capstext.errors import CapstextError
from capstext.families import family_of
from capstext.nn.networks import Network
from capstext.storage.arrays import Arrays
from capstext.storage.manifest import Manifest
from capstext.storage.network import TRANSFORMER_PREFIX, SavedNetwork
from capstext.text.featuriser import Featuriser
from capstext.training.fitting.context import FitContext

# torch has one generator: builders take turns with it, and leave the caller's state as it was.
_generator_lock = Lock()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    with _generator_lock, torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)  # torch.manual_seed would seed GPUs too
        yield


def continue_from(network: torch.nn.Module, earlier: Arrays) -> None:
    """New labels and features are numbered after the old, whose weights so fill a corner."""
    for name, tensor in network.state_dict().items():
        corner = tuple(map(slice, earlier[name].shape))
        tensor[corner] = torch.tensor(earlier[name])


def new_network(context: FitContext, featuriser: Featuriser) -> Network:
    """Build a network with seeded weights, or with those of the model that it continues."""
    manifest, config = context.manifest, context.manifest.config
    with seeded(config.seed):
        transformer = context.pretrained.new_transformer()
        network = context.family.network(
            config, featuriser, len(manifest.labels), transformer, _joint_tags(manifest)
        )
    if context.init_model:
        continue_from(network, context.init_model.network.arrays)
    if config.compile:
        network.encoder.compile(dynamic=True)
        network.head.compile(dynamic=True)
    return network


def restore_network(saved: SavedNetwork, featuriser: Featuriser) -> Network:
    """Rebuild a saved network, ready to predict, without any transformer."""
    manifest, config = saved.manifest, saved.manifest.config
    family = family_of(config.preset, manifest.task)
    with _generator_lock, torch.random.fork_rng([]):
        network = family.network(
            config, featuriser, len(manifest.labels), None, _joint_tags(manifest)
        )
    network.load_state_dict({key: torch.tensor(saved.arrays[key]) for key in network.state_dict()})
    return network.eval()


def with_weights_of(saved: SavedNetwork, network: Network) -> SavedNetwork:
    """Return the saved network with the weights of another of the same shape."""
    word_graph, graph, terms_graph = network.cpu().to_onnx()
    arrays = saved.arrays | weights_of(network, saved.manifest.config)
    return replace(
        saved, arrays=arrays, word_graph=word_graph, graph=graph, terms_graph=terms_graph
    )


def weights_of(network: torch.nn.Module, config: Config) -> Arrays:
    weights = {}
    for name, tensor in network.state_dict().items():
        # Half precision halves the large parts. Held-out scores are taken after it.
        is_large = name.endswith("_table") or name.startswith(TRANSFORMER_PREFIX)
        weights[name] = (tensor.half() if is_large else tensor).contiguous().numpy()
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise diverged(config)
    return weights


def diverged(config: Config) -> CapstextError:
    return CapstextError(
        "Training diverged: the loss or a weight is not finite. Nothing was saved. "
        f"Try a learning_rate below {config.learning_rate:g}."
    )


def _joint_tags(manifest: Manifest) -> list[str]:
    return list(map(str, manifest.labels)) if manifest.runtime.shares_parts else []
