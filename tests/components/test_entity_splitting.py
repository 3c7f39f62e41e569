"""An entity tagger splits raw text as its spans show."""

import json
import random
import runpy
import zlib
from pathlib import Path

import pytest

import capstext
from capstext.data.corpus import Corpus
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.labelled import read_corpus
from capstext.text.spans import spans_of
from capstext.training.components.segmenter.trainer import learn_segmenter

CASES = Path(__file__).parent / "cases"
READING = Path(__file__).parents[1] / "formats" / "reading"

NAMES = ["Anna", "Boris", "Carla", "Denis", "Elena", "Felix", "Greta", "Simon", "Karen", "Jonas"]
KOREAN_NAMES = ["한가람", "마루한", "도윤슬", "노을찬", "새별", "김하늘", "박누리", "최보람"]
# Names, what is joined before and after them, and a new name.
JOINED = {
    "Korean": (KOREAN_NAMES, [""], ["은", "이", "을"], "강초롱"),
    "Hebrew": (["חיפה", "עכו", "צפת", "אילת", "נתניה", "דימונה"], ["ב", "ל", "מ"], [""], "רמלה"),
    "Hungarian": (["Győr", "Pécs", "Szeged", "Eger", "Tata"], [""], ["ben", "ből", "ig"], "Vác"),
    "Tamil": (["சென்னை", "மதுரை", "திருச்சி", "ஊட்டி"], [""], ["யில்", "க்கு"], "தேனி"),
    "Zulu": (["Thekwini", "Goli", "Kapa", "Mlazi"], ["e", "kwa"], [""], "Nanda"),
    "English": (["Berlin", "Oslo", "Kelby"], ["", "anti-"], ["-based", ""], "Dunmarrow"),
}


def example(marked):
    """Turn `a [b]c` into its text and spans."""
    text, spans = "", []
    for part in marked.split("["):
        name, bracket, rest = part.rpartition("]")
        if bracket:
            spans.append([len(text), len(text) + len(name), "X"])
        text += name + rest
    return text, spans


def read(examples):
    texts, spans = zip(*examples, strict=True)
    return read_corpus(list(texts), list(spans), options=ReadOptions())


def names_in(corpus):
    return [
        "".join(words[span.start : span.end])
        for words, tags in zip(corpus.inputs, corpus.answers, strict=True)
        for span in spans_of(tags)
    ]


def trained(path, folder, epochs):
    capstext.train(path, preset="fast", vectors="none", set={"epochs": epochs}, out=folder)
    return folder


def predicted(command, folder, text):
    lines = command("predict", folder, "--text", text, "--format", "jsonl").splitlines()
    return [[(span["text"], span["label"]) for span in json.loads(x)["spans"]] for x in lines]


@pytest.fixture(scope="module")
def korean(tmp_path_factory):
    return trained(READING / "joined-particles.jsonl", tmp_path_factory.mktemp("korean"), 30)


def test_joined_particles_are_read_without_a_warning(caplog):
    names = names_in(read_corpus(READING / "joined-particles.jsonl", options=ReadOptions()))
    assert (len(names), names[:2], caplog.text) == (32, ["한가람", "솔내"], "")


def test_new_korean_names_lose_their_particles(korean, command):
    text = "강초롱은 어제 달빛골에서 회의를 했다.\n윤새봄이 솔내에 도착했다."
    assert predicted(command, korean, text) == [
        [("강초롱", "PER"), ("달빛골", "LOC")],
        [("윤새봄", "PER"), ("솔내", "LOC")],
    ]


def test_spans_that_meet_in_a_word_are_all_kept_and_found(command, tmp_path):
    path = READING / "spans-meet-in-a-word.json"
    names = names_in(read_corpus(path, options=ReadOptions()))
    assert (len(names), names[:2]) == (32, ["12x", "240cm"])
    folder = trained(path, tmp_path / "model", 30)
    found = predicted(command, folder, "Order 7x310cm boards for the shed")
    assert found == [[("7x", "COUNT"), ("310cm", "SIZE")]]


def test_a_stop_inside_an_entity_ends_no_sentence(command, tmp_path):
    case = CASES / "abbreviation-in-entity"
    folder = trained(case / "train.jsonl", tmp_path / "model", 8)
    assert predicted(command, folder, (case / "input.txt").read_text().replace("\n", " ")) == [
        [("Dario Quell", "PER"), ("Mt. Harrowgate", "LOC")],
        [("Ft. Essel", "LOC")],
    ]


@pytest.mark.parametrize("language", JOINED)
def test_new_names_are_divided_from_what_is_joined_to_them(language):
    names, prefixes, suffixes, new = JOINED[language]
    forms = [(before, after) for before in prefixes for after in suffixes]
    rows = [(name, f"1 {before}[{name}]{after} 2") for name in names for before, after in forms]
    corpus = read(example(marked) for _, marked in rows)
    assert names_in(corpus) == [name for name, _ in rows]
    segments = learn_segmenter(corpus).whole([before + new + after for before, after in forms])
    assert all(new in segment.words for segment in segments)


def test_training_texts_are_divided_as_new_ones_are():
    rows = [f"[{name}]에서 우리에서" for name in KOREAN_NAMES] + ["[새별]이 학교에서"]
    corpus = read(map(example, rows))
    assert corpus.inputs[-1] == ["새별", "이", "학교", "에서"]
    segments = learn_segmenter(corpus).whole([example(row)[0] for row in rows])
    assert [segment.words for segment in segments] == corpus.inputs


def test_one_careless_span_divides_no_other_words(caplog):
    corpus = read(map(example, [*(f"[{name}] sings" for name in NAMES), "[Mile]s sings"]))
    assert "1 of the 11 spans cut a word" in caplog.text
    (segment,) = learn_segmenter(corpus).whole(["Agnes sings"])
    assert segment.words == ["Agnes", "sings"]


@pytest.mark.parametrize("shift", [(0, -1), (1, 0), (1, 1), (-1, -1), (2, 2), (-3, -3), None])
@pytest.mark.parametrize(
    ("names", "frames"),
    [
        (NAMES, ["Yesterday [{}] wrote again", "Please thank [{}] today"]),
        (
            KOREAN_NAMES[:4] + KOREAN_NAMES[5:],
            ["그러므로 [{}]은 도착했다", "오늘부터 [{}]에게 보낸다"],
        ),
    ],
    ids=["English", "Korean"],
)
def test_wrong_offsets_are_still_refused(names, frames, shift):
    rows, chance = [], random.Random(0)
    for text, [(start, end, label)] in (example(x.format(name)) for x in frames for name in names):
        drift = chance.choice([-3, -2, 2, 3])
        left, right = shift or (drift, drift)
        rows.append((text, [[start + left, end + right, label]]))
    with pytest.raises(CapstextError, match="Offsets count from 0"):
        read(rows)


def test_inclusive_ends_are_refused_where_some_names_have_an_ending():
    names = [start + end for start in ("Ka", "Ro", "Mi") for end in ("ren", "lin", "sa", "na")]
    rows = [
        example(f"To [{name}]{'ben' if n % 3 == 0 else ''} now") for n, name in enumerate(names)
    ]
    with pytest.raises(CapstextError, match="Offsets count from 0"):
        read((text, [[start, end - 1, label]]) for text, [(start, end, label)] in rows)


def test_numbers_are_divided_from_their_units():
    corpus = read(example(f"Add [{number}]g now") for number in range(10, 20))
    assert names_in(corpus) == list(map(str, range(10, 20)))
    assert learn_segmenter(corpus).whole(["Add 250g"])[0].words == ["Add", "250", "g"]


@pytest.mark.parametrize("emoji", ["", "😀😀 "])
def test_offsets_may_count_a_windows_line_end_as_one_character(emoji):
    text, [(start, end, label)] = example(f"Hi,\n\n{emoji}all is well.\n[Dario Quell]\nwrote.")
    wider = emoji.count("😀")
    corpus = read([(text.replace("\n", "\r\n"), [[start + wider, end + wider, label]])] * 10)
    assert names_in(corpus) == ["DarioQuell"] * 10


def test_label_studio_spans_in_windows_text():
    names = names_in(read_corpus(READING / "crlf-offsets.json", options=ReadOptions()))
    assert (len(names), names[:2]) == (32, ["DarioQuell", "Kelby"])


@pytest.mark.parametrize(
    ("training", "sentences"),
    [
        (["At [Yahoo! Japan] now"], ["Ask Yahoo! Japan.", "Go on!", "Now."]),
        (["Die [2. Liga] spielt", "Es steht 2."], ["Die 3. Liga ruht.", "Es sind 3.", "Gut."]),
        (["Ask Gen. [Ott]", "Gen. [Quell] left"], ["We met Gen. Farrow.", "He left."]),
        (
            ["[Acme Corp. Europe] won", "At [Acme Corp]."],
            ["Acme Corp. Europe is Acme Corp.", "So."],
        ),
        (["In [Kelby]. [Ott] left", "In [Kelby]. [Quell] left"], ["In Kelby.", "Ott left."]),
        (["[早安。少女]来了"], ["早安。少女走了。", "晚安。", "好。"]),
    ],
)
def test_sentences_end_where_the_spans_allow(training, sentences):
    segmenter = learn_segmenter(read(map(example, [*training, "To [Mt. Essel]"])))
    text = " ".join(sentences)
    (found,) = segmenter.sentences([text])
    assert [text[each.start : each.start + each.offsets[-1][1]] for each in found] == sentences


def test_words_with_tags_teach_stops_too_and_a_later_run_keeps_them():
    first = Corpus("tag", [["Mt", ".", "Essel"]], [["B-LOC", "I-LOC", "I-LOC"]])
    later = Corpus("tag", [["Ft", ".", "Essel"]], [["B-LOC", "I-LOC", "I-LOC"]])
    segmenter = learn_segmenter(later, learn_segmenter(first))
    assert len(segmenter.sentences(["See Mt. Kelby. See Ft. Kelby."])[0]) == 2


def test_what_is_learned_holds_no_identifier():
    secrets = ["ann.lee@example.com", "4526514477", "K7Q2ZP9W"]
    rows = [f"[{secret}]{particle} [{secret}. Ltd]" for secret in secrets for particle in "은이을"]
    corpus = read(map(example, [*rows, "[12x][240cm] B8R3YT5V"]))
    assert corpus.inputs[-1][-1] == "B8R3YT5V"  # whole, so that it is read by its shape
    segmenter = learn_segmenter(corpus)
    stored = str([segmenter.inner_stops, segmenter.divider.contexts, segmenter.divider.whole])
    assert not [part for part in ("lee", "example", "5144", "ZP", "Q2") if part in stored]


def test_a_treebank_of_entities_leaves_no_hash_of_an_address(tmp_path):
    address, path = "ann.lee@example.com", tmp_path / "a.conllu"
    words = [("Ann", "B-PER"), ("Lee", "I-PER"), ("is", "O"), (address, "O"), (";", "O")]
    lines = "".join(f"{n}\t{w}\t_\t_\t{t}\t_\t_\t_\t_\t_\n" for n, (w, t) in enumerate(words, 1))
    path.write_text(f"# text = Ann Lee is {address};\n{lines}\n" * 40)
    segmenter = learn_segmenter(read_corpus(path, options=ReadOptions(tag_column="xpos")))
    keys = segmenter.learned.lexicon.keys.tolist()
    assert zlib.crc32(b"lee") + 1 in keys
    assert zlib.crc32(address.encode()) + 1 not in keys


def test_a_score_gives_no_credit_for_a_division_that_the_model_would_miss(korean):
    model = capstext.load(korean)
    text, spans = "오늘 한가람 대표가 솔내 공장을 찾았다.", [[3, 6, "PER"], [11, 13, "LOC"]]
    assert model.evaluate([text], [spans]).span_f1 == 1
    # Nothing has shown the model to divide digits from a name.
    text, spans = "오늘 강초롱7 대표가 솔내 공장을 찾았다.", [[3, 6, "PER"], [12, 14, "LOC"]]
    assert model.evaluate([text], [spans]).span_f1 <= 0.5


def test_the_exported_script_divides_words_too(korean, command, tmp_path):
    command("export", korean, "--out", tmp_path / "kit")
    kit = runpy.run_path(str(tmp_path / "kit" / "predict.py"))["Exported"](tmp_path / "kit")
    line = "강초롱은 어제 달빛골에서 회의를 했다 ."
    ours = json.loads(command("predict", korean, "--text", line, "--format", "jsonl"))
    found = kit.predict(line)
    assert (found["tokens"], found["tags"]) == (ours["tokens"], ours["tags"])
    assert found["tokens"][0] == "강초롱"
    assert kit.predict(line.split())["tokens"] == line.split()
