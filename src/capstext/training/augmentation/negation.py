"""Words whose replacement would turn a text's meaning round."""

from capstext.text.words import normalise

_NEGATIONS = {
    # "ca" and "wo" are what is left of "can't" and "won't" once "n't" is split off.
    "English": "no not nt never none nothing nobody nowhere neither nor cannot without hardly "
    "barely scarcely rarely seldom lack lacks lacking ca wo ai aint cant dont doesnt didnt isnt "
    "arent wasnt werent wont wouldnt couldnt shouldnt hasnt havent hadnt "
    # Other tokenisers cut at the apostrophe, and their tables hold these as words.
    "didn doesn isn aren wasn weren wouldn couldn shouldn hasn hadn mustn needn",
    "Spanish": "no ni nunca jamás nada nadie ningún ninguno ninguna tampoco sin apenas",
    "Portuguese": "não nem nunca jamais nada ninguém nenhum nenhuma sem",
    "French": "ne pas non jamais rien aucun aucune ni sans guère",
    "Italian": "non mai niente nulla nessuno nessuna né senza",
    "German": "nicht nein nie niemals nichts niemand kein keine keinen keinem keiner ohne kaum",
    "Dutch": "niet nee nooit niets niemand geen zonder",
    "Nordic": "inte ikke ej aldrig aldri ingen inget intet utan uden uten",
    "Gaelic": "cha chan nach gun mura",
    "Slavic": "не ни нет без никогда ничего никто nie nigdy nic bez",
    "Arabic": "لا لم لن ليس غير بدون",
    "Hindi": "नहीं न मत बिना",
    "Chinese": "不 没 沒 没有 沒有 无 無 未 非 别 不是 不会 不能",
}
_WORDS = frozenset(word for words in _NEGATIONS.values() for word in words.split())
_PREFIXES = "un", "in", "im", "il", "ir", "dis", "des", "non", "anti", "mis", "a"
_SUFFIX = "less"
_SHORTEST_STEM = 4


def is_negation(word: str) -> bool:
    return normalise(word) in _WORDS


def negates(word: str, other: str) -> bool:
    """Say whether an affix makes one the other's opposite: happy, unhappy; useful, useless."""
    return _is_negated(word, other) or _is_negated(other, word)


def _is_negated(word: str, positive: str) -> bool:
    if word.endswith(_SUFFIX) and not positive.endswith(_SUFFIX):
        return positive.startswith(word.removesuffix(_SUFFIX))
    stem = positive[: _SHORTEST_STEM + 1]
    return len(stem) >= _SHORTEST_STEM and any(word.startswith(p + stem) for p in _PREFIXES)
