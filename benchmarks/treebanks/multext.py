"""MULTEXT-East's annotated "1984" (Erjavec et al., 2010), cut into small CoNLL-U treebanks."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

LANGUAGES = "bg", "cs", "et", "fa", "hu"

_TEI, _ID = "{http://www.tei-c.org/ns/1.0}", "{http://www.w3.org/XML/1998/namespace}id"
_PARTS = {"train": (0, 20_000), "dev": (20_000, 30_000), "test": (30_000, 40_000)}  # in words
_UPOS = {
    **{"A": "ADJ", "C": "CCONJ", "D": "DET", "I": "INTJ", "M": "NUM", "N": "NOUN", "P": "PRON"},
    **{"Q": "PART", "R": "ADV", "S": "ADP", "T": "DET", "V": "VERB", "X": "X", "Y": "X"},
    **{"CS": "SCONJ", "NP": "PROPN", "VA": "AUX"},
}
_OPENING, _SPACED = "([«", "-–"


def write_part(corpus: Path, language: str, part: str, out: Path) -> None:
    """Write the paragraphs that start in the part's stretch of the novel."""
    root = ElementTree.parse(corpus / f"oana-{language}.xml").getroot()
    features, (start, end), words, lines = _features(root), _PARTS[part], 0, []
    for paragraph in root.iterfind(f".//{_TEI}body//{_TEI}p"):
        sentences = [each for each in paragraph.iter(f"{_TEI}s") if len(each)]
        if sentences and start <= words < end:
            lines.append("# newpar")
            spaces = _spaces([_form(token) for sentence in sentences for token in sentence])
            for sentence in sentences:
                lines += _sentence(sentence, [next(spaces) for _ in sentence], features)
        words += sum(map(len, sentences))
    out.write_text(unicodedata.normalize("NFC", "\n".join(lines) + "\n"), "utf-8")


def _features(root: Element) -> dict[str, str]:
    """Spell out each morphosyntactic description, by the corpus's own library of features."""
    pairs = {
        each.get(_ID): f"{each.get('name')}={each[0].attrib['value'].capitalize()}"
        for each in root.iter(f"{_TEI}f")
        if each.get("name") != "CATEGORY"
    }
    return {
        each.attrib[_ID]: "|".join(
            sorted(filter(None, (pairs.get(name[1:]) for name in each.attrib["feats"].split())))
        )
        for each in root.iter(f"{_TEI}fs")
    }


def _form(token: Element) -> str:
    return _spaced(token.text or "")


def _spaced(joined: str) -> str:
    return " ".join(joined.replace("_", " ").split())


def _spaces(forms: list[str]) -> Iterator[bool]:
    """Say whether a space follows each token. The corpus keeps none, so convention decides."""
    quotes = 0
    for form, after in zip(forms, [*forms[1:], ""], strict=True):
        quotes += form == '"'
        is_mark = not any(map(str.isalnum, after)) and after not in _OPENING + _SPACED
        closes = quotes % 2 if after == '"' else is_mark
        yield not (closes or form in _OPENING or (form == '"' and quotes % 2))


def _sentence(sentence: Element, spaces: list[bool], features: dict[str, str]) -> list[str]:
    text, rows = "", []
    for number, (token, space) in enumerate(zip(sentence, spaces, strict=True), 1):
        form, tag = _form(token), token.get("ana", token.get("function", "")).lstrip("#")
        upos = _UPOS.get(tag[:2].upper()) or _UPOS.get(tag[:1], "PUNCT")
        columns = form, _spaced(token.get("lemma", "")) or form, upos, tag or "Z"
        tree = ("0", "root") if number == 1 else ("1", "dep")
        rest = features.get(tag) or "_", *tree, "_", "_" if space else "SpaceAfter=No"
        rows.append("\t".join([str(number), *columns, *rest]))
        text += form + " " * space
    return [f"# sent_id = {sentence.get(_ID)}", f"# text = {text.strip()}", *rows, ""]
