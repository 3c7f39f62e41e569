"""The papers' six networks."""

import pytest
import torch
import toy

import capstext
from benchmarks.textbook_tagger import textbook_scores
from capstext.families import family_of
from capstext.families.settings import create_config
from capstext.nn.convolution import convolve
from capstext.nn.embedders import WordInputs
from capstext.nn.paper.layers import LENGTH_SCALE
from capstext.storage.folder import read_model
from capstext.text.featuriser import Featuriser
from capstext.text.pretrained import Pretrained
from capstext.text.word_lookup import WordLookup


def network_of(task, labels, **settings):
    config = create_config(task, {"preset": "paper"} | settings)
    featuriser = Featuriser("words", Pretrained(WordLookup([]), torch.zeros(1, 300).numpy()))
    return family_of("paper", task).network(config, featuriser, labels, None).eval()


def shapes(network):
    return [tuple(weight.shape) for weight in network.parameters() if weight.dim() > 1]


def inputs_of(lengths):
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    vectors = torch.randn(*mask.shape, 300, generator=torch.Generator().manual_seed(0))
    return WordInputs(mask, vectors * mask[..., None], None, None)


LONG = {"kernel_widths": (7, 8, 9, 10), "max_length": 56}
FIRST = [(64, 300, width) for width in (7, 8, 9, 10)]
JOINT, PRIMARY = [(64, 64, 5)] * 2, (256, 64, 5)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        # 56 words -> 50, 49, 48 and 47 positions -> 17 + 17 + 16 + 16 -> 33 -> 17 of 32 capsules
        (LONG, [*FIRST, *[(64, 64, 7)] * 4, *JOINT, PRIMARY, (17 * 32, 2, 8, 16)]),
        (
            LONG | {"kernel_widths": (7,)},
            [FIRST[0], (64, 64, 7), *JOINT, PRIMARY, (5 * 32, 2, 8, 16)],
        ),
        (LONG | {"depth": 1}, [*FIRST, PRIMARY, (97 * 32, 2, 8, 16)]),
        (
            LONG | {"depth": 2, "branch_capsules": True},
            [*FIRST, *[(64, 64, 7)] * 4, *[PRIMARY] * 4, (34 * 32, 2, 8, 16)],
        ),
        ({"arch": "cnn", "max_length": 56}, [(100, 300, n) for n in (3, 4, 5)] + [(2, 300)]),
        ({"arch": "lstm"}, [(4 * 50, 300), (4 * 50, 50), (2, 50)]),
    ],
)
def test_the_classifiers_layers(settings, expected):
    network = network_of("classify", 2, **settings)
    assert shapes(network) == expected
    assert network(inputs_of([56, 3])).shape == (2, 2)


SHARED = [(256, 300, 3), (256, 256, 3)]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [*SHARED, (256, 256, 3), (160, 17, 8, 16)]),
        ({"primary_width": 5}, [*SHARED, (256, 256, 5), (96, 17, 8, 16)]),
        ({"primary_width": 7}, [*SHARED, (256, 256, 7), (32, 17, 8, 16)]),
        ({"arch": "cnn"}, [*SHARED, (128, 256, 3), (328, 3 * 128), (192, 328), (17, 192)]),
        ({"arch": "lstm"}, [(4 * 128, 300), (4 * 128, 128)] * 2 + [(17, 256)]),
    ],
)
def test_the_taggers_layers(settings, expected):
    network = network_of("tag", 17, **settings)
    assert shapes(network) == expected
    assert network(inputs_of([12, 3])).shape == (15, 17)


@pytest.mark.parametrize(
    "settings", [{}, {"primary_width": 7}, {"window": 7, "depth": 1}, {"arch": "cnn"}], ids=str
)
def test_convolving_a_sentence_once_equals_window_by_window(settings):
    torch.manual_seed(0)
    network, inputs = network_of("tag", 17, **settings).double(), inputs_of([14, 1, 6])
    inputs = inputs._replace(pretrained=4 * inputs.pretrained.double())
    with torch.no_grad():
        for bias in (weight for weight in network.parameters() if weight.dim() == 1):
            bias.normal_(0, 0.1)  # so that padding is not simply zero in every layer
    window = settings.get("window", 11)
    expected = textbook_scores(network, network.embedder(inputs), inputs.mask, window)
    scale = 1 if "arch" in settings else LENGTH_SCALE
    torch.testing.assert_close(network(inputs) / scale, expected, atol=1e-7, rtol=1e-6)


@pytest.mark.parametrize(("width", "stride", "dilation"), [(1, 2, 1), (3, 1, 2), (4, 3, 1)])
def test_convolve_equals_torchs_convolution(width, stride, dilation):
    layer = torch.nn.Conv1d(5, 6, width, stride, padding=2, dilation=dilation)
    values = torch.randn(2, 9, 5)
    expected = layer(values.transpose(1, 2)).transpose(1, 2)
    torch.testing.assert_close(convolve(values, layer, (2, 2)), expected)


@pytest.mark.parametrize("seed", range(4))
def test_the_capsule_classifier_leaves_chance(seed):
    settings = {"epochs": 18, "patience": 0, "holdout": 0}
    model = capstext.train(*toy.texts(300), preset="paper", vectors="none", seed=seed, set=settings)
    assert model.evaluate(*toy.texts(90, seed=1)).accuracy > 0.8


@pytest.mark.parametrize(("repeats", "widths"), [(1, (3, 4, 5, 6)), (3, (7, 8, 9, 10))])
def test_sentence_lengths_choose_the_kernels_and_outliers_are_cut(
    tmp_path, caplog, repeats, widths
):
    texts, labels = toy.texts(300)
    texts = ["soup " * 150, *(f"{text} " * repeats for text in texts[1:])]
    capstext.train(texts, labels, preset="paper", vectors="none", set={"epochs": 1}, out=tmp_path)
    config = read_model(tmp_path).manifest.config
    assert config.kernel_widths == widths and config.max_length < 150
    assert f"1 of 300 texts are cut to their first {config.max_length} words" in caplog.text


def test_the_cnn_tagger_drops_out_before_each_dense_layer():
    network = network_of("tag", 17, arch="cnn", dropout=0.5)
    zeros = {}
    for layer in network.head.dense:
        if isinstance(layer, torch.nn.Linear):
            torch.nn.init.constant_(layer.weight, 1)  # so that no ReLU gives a zero
            layer.register_forward_pre_hook(
                lambda layer, inputs: zeros.update({layer: (inputs[0] == 0).float().mean().item()})
            )
    torch.nn.init.constant_(network.head.convolution.bias, 10)
    network.train()(inputs_of([40, 30]))
    assert list(zeros.values()) == pytest.approx([0.5] * 3, abs=0.05)


@pytest.mark.parametrize("keeps_last", [False, True])
def test_early_stopping_keeps_the_best_epoch_or_the_last(tmp_path, keeps_last):
    sentences, tags = toy.sentences(40)
    contrary = sentences, [own[::-1] for own in tags]  # learning can only raise its loss
    settings = {"width": 16, "patience": 2, "epochs": 30, "learning_rate": 0.01}
    settings["keep_last_epoch"] = keeps_last
    capstext.train(
        sentences, tags, dev=contrary, preset="paper", arch="cnn", set=settings, out=tmp_path / "m"
    )
    manifest = read_model(tmp_path / "m").manifest
    kept = manifest.history[-1 if keeps_last else -3]
    assert len(manifest.history) < 30
    assert manifest.history[-1].dev_accuracy != manifest.history[-3].dev_accuracy
    assert manifest.validation.accuracy == pytest.approx(kept.dev_accuracy)


def test_mixed_precision_gives_nearly_the_same_gradients(monkeypatch):
    torch.manual_seed(0)
    network, inputs = network_of("classify", 2, **LONG, dropout=0).train(), inputs_of([20, 3])
    network.scale_to(inputs)
    gradients = []
    for is_mixed in False, True:
        monkeypatch.setattr("capstext.nn.precision.has_bfloat16", lambda _, on=is_mixed: on)
        scores = network.train()(inputs)
        found = torch.autograd.grad(scores[:, 0].sum(), list(network.parameters()))
        gradients.append(torch.cat([each.flatten() for each in found]))
        assert scores.dtype == torch.float32
    assert not torch.equal(*gradients)
    assert torch.cosine_similarity(*gradients, dim=0) > 0.98
