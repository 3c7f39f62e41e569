"""spaCy components, which spaCy finds by entry point: `nlp.add_pipe("capstext_tagger", ...)`."""

from spacy.language import Language

from capstext.config.effort import DEFAULT_EFFORT
from capstext.spacy.classifier import Classifier
from capstext.spacy.tagger import Tagger

# A pipeline that 0.2 pickled looks for its components under these names.
_Classifier, _Tagger = Classifier, Tagger


@Language.factory(
    "capstext_classifier",
    default_config={"model": None, "effort": DEFAULT_EFFORT},
    assigns=["doc.cats", "doc._.capstext_numbers"],
    default_score_weights={"cats_score": 1.0},
)
def make_classifier(
    nlp: Language, name: str, model: str | None, effort: str = DEFAULT_EFFORT
) -> Classifier:
    """Make the component that fills `doc.cats` with each label's probability.

    With several targets, each key is `target:label`. A number and its interval go into
    `doc._.capstext_numbers`, under the name of their column. For a model of several columns, the
    document is the main field, and `doc._.capstext_row` is a dict of the others.

    Args:
        nlp: The pipeline, which spaCy passes.
        name: The component's name in it, which spaCy passes too.
        model: A saved model's folder, or "hf:OWNER/NAME". Give it in `config`.
        effort: "quick", "balanced" or "best", for a model of several parts. Likewise in `config`.

    Examples:
        >>> import spacy
        >>> nlp = spacy.blank("en")
        >>> component = nlp.add_pipe("capstext_classifier", config={"model": "messages"})
        >>> cats = nlp("I forgot my password").cats
        >>> max(cats, key=cats.get)
        'account'
    """
    return Classifier(name, model, effort)


@Language.factory(
    "capstext_tagger",
    default_config={"model": None, "effort": DEFAULT_EFFORT},
    assigns=[
        "token.tag",
        "token.pos",
        "token.morph",
        "token.lemma",
        "token.head",
        "token.dep",
        "token.is_sent_start",
        "doc.sents",
        "doc.ents",
    ],
    default_score_weights={"tag_acc": 0.5, "ents_f": 0.5},  # a model gives one of the two
)
def make_tagger(
    nlp: Language, name: str, model: str | None, effort: str = DEFAULT_EFFORT
) -> Tagger:
    """Make the component that fills `tag_`, `pos_`, `morph` and `lemma_`, or else `doc.ents`.

    A model with a parser also fills `head` and `dep_`, and finds the sentences if none are marked.

    Args:
        nlp: The pipeline, which spaCy passes.
        name: The component's name in it, which spaCy passes too.
        model: A saved model's folder, or "hf:OWNER/NAME". Give it in `config`.
        effort: "quick", "balanced" or "best", for a model of several parts. Likewise in `config`.

    Examples:
        >>> import spacy
        >>> nlp = spacy.blank("en")
        >>> component = nlp.add_pipe("capstext_tagger", config={"model": "tagger"})
        >>> [token.pos_ for token in nlp("The dog chased a ball")]
        ['DET', 'NOUN', 'VERB', 'DET', 'NOUN']
    """
    return Tagger(name, model, effort)
