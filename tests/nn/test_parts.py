"""An encoder with only `forward` and `to_onnx` works with every head."""

import numpy as np
import pytest
import torch

from capstext.config import Config
from capstext.nn import heads
from capstext.nn.embedders import Embedder, WordInputs
from capstext.nn.networks import Network
from capstext.nn.onnx.layers import linear
from capstext.nn.parts import Encoder
from capstext.scoring.sessions import Session


class DenseEncoder(Encoder):
    def __init__(self, features, config):
        super().__init__()
        self.features, self.reach = 10, 0
        self.dense = torch.nn.Linear(features, self.features)

    def forward(self, vectors, mask):
        return self.dense(vectors).tanh()

    def to_onnx(self, inputs):
        return linear(inputs.vectors, self.dense).op("Tanh")


@pytest.mark.parametrize(
    "head", [heads.TextCapsuleHead, heads.MaxPoolHead, heads.WordCapsuleHead, heads.WordLinearHead]
)
def test_a_new_encoders_graphs_match_torch(head):
    torch.manual_seed(0)
    config, vectors, words = Config(width=8), torch.randn(5, 6), np.array([[1, 2, 3], [4, 0, 0]])
    encoder, mask = DenseEncoder(config.width, config), words > 0
    network = Network(Embedder(6, 0, config), encoder, head(encoder, 3, config)).eval()
    expected = network(WordInputs(torch.tensor(mask), vectors[words], None, None)).detach()

    graphs = network.to_onnx()
    table = Session(graphs.word, 1)({"pretrained": vectors.numpy()})[0]
    inputs = {"table": table.reshape(-1, config.width), "words": words}
    scores = Session(graphs.batch, 1)(inputs)[0]
    scores = scores[mask.ravel()] if len(scores) == mask.size else scores
    np.testing.assert_allclose(scores, expected, atol=1e-4)
    if head is heads.TextCapsuleHead:
        _, biases, terms = Session(graphs.terms, 1)(inputs)
        lengths = expected / network.head.log_scale.detach().exp()
        np.testing.assert_allclose(biases + terms.sum(2), lengths, atol=1e-4)
    else:
        assert graphs.terms is None
