import msgpack
import numpy as np
import pytest
import spacy

from capstext.errors import CapstextError
from capstext.vectors.sources import read_vectors
from capstext.vectors.spacy_folder import SYMBOL_WORDS

WORDS = ["the", "Straße", "exactly8", "internationalisation", "猫", *SYMBOL_WORDS]


@pytest.fixture
def pipeline(tmp_path):
    nlp = spacy.blank("en")
    for row, word in enumerate(WORDS):
        nlp.vocab.set_vector(word, np.array([row, 1], dtype=np.float32))
    nlp.vocab.vectors.add(nlp.vocab.strings.add("Teh"), row=0)
    folder = tmp_path / "en_tiny" / "en_tiny-1.0.0"
    folder.parent.mkdir()
    nlp.to_disk(folder)
    return folder


def read(folder, wanted=(), extra=100):
    return read_vectors(str(folder), wanted=set(wanted), extra=extra)


@pytest.mark.parametrize("outer", [False, True])
def test_reads_a_pipeline_or_its_package(pipeline, outer):
    folder = pipeline.parent if outer else pipeline
    table = read(folder)
    assert table.words == [*WORDS, "Teh"]
    assert table.vectors[:, 0].tolist() == [*range(len(WORDS)), 0]
    assert table.source == folder.name


def test_a_word_that_shares_a_row_does_not_count_as_frequent(pipeline):
    assert read(pipeline, extra=2).words == WORDS[:2]
    assert read(pipeline, wanted={"teh"}, extra=1).words == ["the", "Teh"]


def test_a_pipeline_without_vectors(tmp_path):
    spacy.blank("en").to_disk(tmp_path)
    with pytest.raises(CapstextError, match="without word vectors"):
        read(tmp_path)


def test_floret_vectors(tmp_path):
    nlp = spacy.blank("en")
    data = np.ones((4, 2), dtype=np.float32)
    nlp.vocab.vectors = spacy.vectors.Vectors(data=data, mode="floret", minn=2, maxn=3)
    nlp.to_disk(tmp_path)
    with pytest.raises(CapstextError, match="holds floret vectors"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["vectors", "key2row", "strings.json"])
def test_a_truncated_file(pipeline, name):
    path = pipeline / "vocab" / name
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(CapstextError, match="truncated or damaged"):
        read(pipeline)


def test_a_damaged_header(pipeline):
    path = pipeline / "vocab" / "vectors"
    path.write_bytes(path.read_bytes().replace(b"'<f4'", b"',f4'"))
    with pytest.raises(CapstextError, match="truncated or damaged"):
        read(pipeline)


@pytest.mark.parametrize("row", [None, [0, 1], 10**6])
def test_a_key_whose_row_is_no_row(pipeline, row):
    path = pipeline / "vocab" / "key2row"
    rows = msgpack.unpackb(path.read_bytes(), strict_map_key=False)
    path.write_bytes(msgpack.packb(rows | {next(iter(rows)): row}))
    with pytest.raises(CapstextError, match="truncated or damaged"):
        read(pipeline)


def test_another_kind_of_folder(tmp_path):
    with pytest.raises(CapstextError, match="not a spaCy pipeline"):
        read(tmp_path)
