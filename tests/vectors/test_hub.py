import json
import os
import re
import socket
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models

from capstext.errors import CapstextError
from capstext.vectors.sources import read_vectors

COMMIT = "a" * 40
TABLE = np.arange(8, dtype=np.float32).reshape(4, 2)
TOKENIZER = Tokenizer(models.WordLevel({"?": 0, "a": 1, "b": 2}, unk_token="?")).to_str()


def read(source="hf:owner/tiny"):
    return read_vectors(source, wanted=set(), extra=0)


@pytest.fixture
def cache_model(tmp_path, monkeypatch):
    """Puts a model in an empty cache, as a download would, and takes the network away."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("used the network"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("used the network"))
    root = tmp_path / "models--owner--tiny"

    def cache(tensors, folder="", weights="model.safetensors"):
        snapshot, absent = root / "snapshots" / COMMIT / folder, root / ".no_exist" / COMMIT
        for path in (snapshot, absent, root / "refs"):
            path.mkdir(parents=True)
        (root / "refs/main").write_text(COMMIT)
        (snapshot / "tokenizer.json").write_text(TOKENIZER)
        save_file(tensors, snapshot / weights)
        for name in ("tokenizer.json", "model.safetensors", "model.safetensors.index.json"):
            if not (root / "snapshots" / COMMIT / name).exists():
                (absent / name).touch()
        return snapshot

    return cache


@pytest.mark.parametrize(
    ("name", "dtype", "folder"),
    [
        ("embeddings.word_embeddings.weight", np.float32, ""),
        ("roberta.embeddings.word_embeddings.weight", np.float16, ""),
        ("transformer.wte.weight", np.float32, ""),
        ("shared.weight", np.float32, ""),
        ("model.embed_tokens.weight", ml_dtypes.bfloat16, ""),
        ("embeddings", np.float16, ""),
        ("embedding.weight", np.float32, "0_StaticEmbedding"),
    ],
)
def test_finds_the_table_in_a_cached_model(cache_model, name, dtype, folder):
    cache_model(
        {name: TABLE.astype(dtype), "embeddings.position_embeddings.weight": -TABLE}, folder
    )
    table = read()
    assert table.vectors.dtype == np.float32
    assert table.vectors.tolist() == TABLE[:3].tolist()
    assert table.tokenizer_json == TOKENIZER
    assert table.source == read(table.source).source == f"hf:owner/tiny@{COMMIT}"


def test_needs_only_the_shard_that_holds_the_table(cache_model, tmp_path):
    snapshot = cache_model({"wte.weight": TABLE}, weights="2.safetensors")
    next(tmp_path.rglob("model.safetensors.index.json")).unlink()
    shards = {"head.weight": "1.safetensors", "wte.weight": "2.safetensors"}
    (snapshot / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    assert read().vectors.shape == (3, 2)


@pytest.mark.parametrize(
    ("tensors", "weights", "message"),
    [
        ({"conv.weight": TABLE}, "model.safetensors", "no input table of a known name"),
        ({"wte.weight": TABLE[:2]}, "model.safetensors", "each of its 3 pieces"),
        ({"wte.weight": TABLE}, "pytorch_model.bin", "pickled weights are never opened"),
    ],
)
def test_an_unusable_model(cache_model, tensors, weights, message):
    cache_model(tensors, weights=weights)
    with pytest.raises(CapstextError, match=message):
        read()


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
def test_a_damaged_cache(cache_model, name):
    path = cache_model({"wte.weight": TABLE}) / name
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(CapstextError, match=f"{name} is damaged"):
        read()


@pytest.mark.parametrize("source", ["hf:", "hf:tiny", "hf:a/b/c", "hf:owner/tiny@"])
def test_a_malformed_name(source):
    with pytest.raises(CapstextError, match="Write hf:OWNER/NAME"):
        read(source)


NO_NETWORK = """
import socket, sys
from capstext.errors import CapstextError
from capstext.vectors.sources import read_vectors

def no_network(*args, **options):
    raise socket.gaierror("no network")

socket.getaddrinfo = no_network
try:
    read_vectors("hf:owner/tiny", wanted=set(), extra=0)
except CapstextError as error:
    print(error)
assert "torch" not in sys.modules
"""


@pytest.mark.parametrize("offline_mode", ["1", "0"])
def test_no_network_and_no_cache_fails_promptly(tmp_path, offline_mode):
    environment = os.environ | {"HF_HUB_OFFLINE": offline_mode, "HF_HUB_CACHE": str(tmp_path)}
    command = [sys.executable, "-c", NO_NETWORK]
    assert "--vectors none" in subprocess.check_output(
        command, env=environment, text=True, timeout=20
    )


def test_a_real_model(need_download):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    need_download(name)
    table = read(f"hf:{name}")
    assert table.vectors.shape == (30522, 384)
    assert re.fullmatch(f"hf:{name}@[0-9a-f]{{40}}", table.source)
    assert Tokenizer.from_str(table.tokenizer_json).token_to_id("the") == 1996
