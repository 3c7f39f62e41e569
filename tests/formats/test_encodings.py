import pytest

from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.labelled import read_corpus
from capstext.formats.sources.decoding import BLOCK_BYTES, file_encoding

SENTENCES = {
    "cp1250": ["Zásilka ještě nedorazila", "Účet byl stržen dvakrát", "Děkuji za rychlou odpověď"],
    "cp1253": ["Το δέμα δεν έφτασε ακόμα", "Με χρεώσατε δύο φορές", "Ευχαριστώ για την απάντηση"],
    "cp1254": ["Kargom hâlâ ulaşmadı", "Kartımdan iki kez çekildi", "Hızlı yanıt için teşekkürler"],
    "cp932": ["荷物がまだ届いていません", "料金が二回請求されました", "早いお返事をありがとう"],
    "cp949": ["택배가 아직 도착하지 않았어요", "요금이 두 번 청구되었습니다", "답변 감사합니다"],
    "cp950": ["我的包裹到現在還沒有送到", "這個月被重複扣款了兩次", "謝謝你們這麼快就回覆"],
    "koi8-r": ["Посылка до сих пор не пришла", "Деньги списали дважды", "Спасибо за быстрый ответ"],
}


def table(texts):
    return "text,label\r\n" + "".join(f"{text},{'ab'[n % 2]}\r\n" for n, text in enumerate(texts))


@pytest.mark.parametrize("encoding", SENTENCES)
def test_a_legacy_encoding_is_detected(make, encoding):
    texts = SENTENCES[encoding]
    assert read_corpus(make("a.csv", table(texts), encoding)).inputs == texts


@pytest.mark.parametrize("rows", [1, 50])
@pytest.mark.parametrize("word", ["½ price", "€5", "£20", "© 2020", "25°C", "café", "it\u2019s"])
def test_english_from_excel_keeps_its_one_special_character(make, word, rows):
    texts = [f"why is the fee {word} now", *["my new card has still not arrived"] * rows]
    assert read_corpus(make("a.csv", table(texts), "cp1252")).inputs == texts


@pytest.mark.parametrize("encoding", ["mac-roman", "cp850"])
def test_excels_csv_for_macintosh_and_ms_dos_is_detected(make, encoding):
    texts = [
        "Die Überweisung ist zurückgekommen",
        "Die Gebühr ist höher als früher",
        "Schöne Grüße",
    ]
    assert read_corpus(make("a.csv", table(texts), encoding)).inputs == texts


@pytest.mark.parametrize("encoding", [None, "utf-8"])
def test_a_cut_character_late_in_utf8_is_replaced(make, encoding, caplog):
    texts = ["un café très chaud"] * (BLOCK_BYTES // 10)
    path = make("a.csv", table(texts).encode() + b"caf\xc3,a\r\n" + "déjà vu,b\r\n".encode())
    corpus = read_corpus(path, options=ReadOptions(encoding=encoding))
    assert corpus.inputs == [*texts, "caf\ufffd", "déjà vu"]
    assert f"line {len(texts) + 2}" in caplog.text


def test_naming_utf8_reads_a_short_file_with_a_broken_byte(make):
    path = make("a.csv", table(["un café très chaud", "déjà vu"]).encode() + b"caf\xc3,a\r\n")
    corpus = read_corpus(path, options=ReadOptions(encoding="utf-8"))
    assert corpus.inputs == ["un café très chaud", "déjà vu", "caf\ufffd"]


@pytest.mark.parametrize("encoding", SENTENCES)
def test_a_wrongly_named_encoding_is_refused(make, encoding):
    path = make("a.csv", table(SENTENCES[encoding]), encoding)
    with pytest.raises(CapstextError, match="line 2: cannot decode"):
        read_corpus(path, options=ReadOptions(encoding="utf-8"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "koi8-r"])
def test_a_files_encoding_writes_the_same_bytes_again(encoding):
    text = table(SENTENCES["koi8-r"])
    content = text.encode(encoding)
    assert text.encode(file_encoding(content, "a.csv", None)) == content
