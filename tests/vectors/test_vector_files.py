import gzip
import io
import pickle
import tracemalloc
import unicodedata
import zipfile

import numpy as np
import pytest

from capstext.errors import CapstextError
from capstext.vectors.sources import read_vectors

ROWS = {"the": [0.5, -1.0, 2.0], "Café": [0.25, 0.0, -3.0], "2010": [1.0, 1.5, 0.125]}
GLOVE = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in ROWS.items()).encode()
TEXT = b"3 3\n" + GLOVE


def binary(rows, end=b""):
    records = [word + b" " + np.array(row, "<f4").tobytes() + end for word, row in rows]
    return b"%d %d\n" % (len(rows), len(rows[0][1])) + b"".join(records)


ENCODED_ROWS = [(word.encode(), row) for word, row in ROWS.items()]
FORMS = {
    "word2vec text": TEXT,
    "glove": GLOVE,
    "trailing spaces": TEXT.replace(b"\n", b" \n"),
    "bom and crlf": b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n"),
    "bom without header": b"\xef\xbb\xbf" + GLOVE,
    "blank lines": b"\n" + TEXT.replace(b"\n", b"\n\n"),
    "tabs": TEXT.replace(b" ", b"\t"),
    "aligned columns": GLOVE.replace(b" ", b"   "),
    "no last newline": TEXT.rstrip(),
    "nfd": unicodedata.normalize("NFD", TEXT.decode()).encode(),
    "binary": binary(ENCODED_ROWS),
    "binary with newlines": binary(ENCODED_ROWS, b"\n"),
}


@pytest.fixture
def read(tmp_path):
    def read_content(content, wanted=(), extra=100):
        path = tmp_path / "vectors.dat"
        path.write_bytes(content)
        return read_vectors(str(path), wanted=set(wanted), extra=extra)

    return read_content


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(read, form, pack):
    table = read(pack(FORMS[form]))
    assert table.words == list(ROWS)
    assert table.vectors.tolist() == list(ROWS.values())
    assert table.vectors.dtype == np.float32
    assert table.source == "vectors.dat"


def test_tokens_may_hold_spaces(read):
    words = ["route 66", ". . .", "a\u00a0b", "\u00a0", "x\u2028y", "plain"]
    assert read("".join(f"{word} 1.0 2.0\n" for word in words).encode()).words == words


def test_keeps_wanted_words_in_any_case_and_the_first_others(read):
    content = b"a 1\nParis 2\na 3\nb 4\nc 5\nPARIS 6\nrome 7\nRome 8\nParis 9\n"
    table = read(content, wanted={"paris", "Rome"}, extra=2)
    assert table.words == ["a", "Paris", "b", "PARIS", "Rome"]
    assert table.vectors.ravel().tolist() == [1, 2, 4, 6, 8]


@pytest.mark.parametrize(
    "content",
    [
        binary([(b"caf\xc3", [1, 2]), (b"void", [np.nan, 1]), (b"good", [1, 2])]),
        b"3 2\ncaf\xc3 1 2\nvoid 1e99 1\ngood 1 2\n",
    ],
)
def test_bad_entries_are_counted_and_skipped(read, caplog, content):
    assert read(content, extra=1).words == ["good"]
    assert "skipped 1 word(s)" in caplog.text
    assert "skipped 1 vector(s)" in caplog.text


@pytest.mark.parametrize("is_binary", [False, True])
def test_a_large_file_is_streamed(tmp_path, is_binary):
    count, dims = 30_000, 300
    row = np.full(dims, 0.5, "<f4").tobytes() if is_binary else b"0.5 " * dims + b"\n"
    path = tmp_path / "large"
    path.write_bytes(b"%d %d\n" % (count, dims) + b"".join(b"w%d " % n + row for n in range(count)))
    tracemalloc.start()
    table = read_vectors(str(path), wanted={f"w{n}" for n in range(0, count, 500)}, extra=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(table.words) == 62
    assert (table.vectors == 0.5).all()
    assert peak < path.stat().st_size / 4


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("vectors.txt", content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"4 3\n" + GLOVE, "promises 4 vectors, and it holds 3"),
        (GLOVE[:-10], "line 3: .* truncated"),
        (binary(ENCODED_ROWS)[:-1], "truncated or damaged at vector 3"),
        (binary(ENCODED_ROWS)[:-17], "promises 3 vectors"),
        (gzip.compress(TEXT, mtime=0)[:-9], "truncated or damaged gzip"),
        (b"3 2\n" + GLOVE, "line 1: the header says 2 dimensions"),
        (b"3 4\n" + GLOVE, "line 2: expected a word and 4 numbers"),
        (TEXT.replace(b".", b","), "line 2: expected 3 numbers"),
        (b"3 " + b"9" * 30 + b"\n" + GLOVE, "line 1: expected a word"),
        (b"", "line 1: expected a word"),
        (b"text,label\nnice film,good\n", "line 1: expected a word"),
        (b"0 3\n", "no usable vector"),
        (TEXT.decode().encode("utf-16"), "Save it as UTF-8"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", r"fastText \.bin model\. Use the \.vec"),
        (GLOVE.replace(b"\n", b"\r"), "lone CR"),
        (pickle.dumps(ROWS), "pickle.*save_word2vec_format"),
        (b"\x93NUMPY\x01\x00", "NumPy array"),
        (zipped(TEXT), "zip archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_is_named_with_the_cause(read, content, message):
    with pytest.raises(CapstextError, match=rf"vectors\.dat.*{message}"):
        read(content)


def test_a_mistyped_path_is_not_taken_for_a_hub_model():
    with pytest.raises(CapstextError, match=r"Cannot read vectors.glove: No such file"):
        read_vectors("vectors/glove", wanted=set(), extra=1)


@pytest.mark.parametrize(
    ("name", "shape", "first_number"),
    [
        ("euclidean_vectors.bin", (2747, 10), 0.42145),
        ("high_precision.kv.bin", (2, 2), -0.00074),
        ("high_precision.kv.txt", (2, 2), -0.00074),
        ("lee_fasttext.vec", (1762, 10), -0.65992),
        ("test_glove.txt", (76, 50), 0.418),
        ("word2vec_pre_kv_c", (1750, 10), -0.56111),
    ],
)
def test_published_files(public_data, name, shape, first_number):
    table = read_vectors(str(public_data / "formats/vectors" / name), wanted=set(), extra=10_000)
    assert table.vectors.shape == shape
    assert table.vectors[0, 0] == pytest.approx(first_number, abs=1e-5)


def test_a_published_fasttext_model_is_recognised(public_data):
    path = public_data / "formats/vectors/lee_fasttext_new.bin"
    with pytest.raises(CapstextError, match=r"Use the \.vec file"):
        read_vectors(str(path), wanted=set(), extra=1)
