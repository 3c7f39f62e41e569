import pickle
import shutil

import pytest
import several_parts
import spacy
import toy
import toy_rows
from spacy.training import Example

import capstext


def pipeline(settings=None, **folders):
    nlp = spacy.blank("en")
    for kind, folder in folders.items():
        nlp.add_pipe(f"capstext_{kind}", config={"model": str(folder), **(settings or {})})
    return nlp


def test_a_saved_pipeline_opens_in_a_new_process(classifier_folder, tagger_folder, tmp_path):
    first = shutil.copytree(classifier_folder, tmp_path / "first")
    pipeline(classifier=first, tagger=tagger_folder).to_disk(tmp_path / "pipeline")
    shutil.rmtree(first)
    script = """
import spacy
doc = spacy.load("pipeline")("they  walk the soup")
print(max(doc.cats, key=doc.cats.get), [token.pos_ for token in doc[:4]], doc[0].tag_)
"""
    result = toy.python(script, cwd=tmp_path)
    assert result.stdout == "food ['PRON', '', 'VERB', 'DET'] PRON\n", result.stderr


def test_batches_bytes_and_pickles_agree(classifier, classifier_folder):
    nlp, texts = pipeline(classifier=classifier_folder), ["rain", "", "a goal"]
    empty = spacy.blank("en")
    empty.add_pipe("capstext_classifier")
    for copy in empty.from_bytes(nlp.to_bytes()), pickle.loads(pickle.dumps(nlp)):
        for doc, row in zip(copy.pipe(texts), classifier.predict_proba(texts), strict=True):
            assert doc.cats == pytest.approx(dict(zip(classifier.labels, row, strict=True)))


def test_every_column_is_read_and_every_target_is_given(targets_model, tmp_path, caplog):
    targets_model.save(tmp_path)
    nlp, rows = pipeline(classifier=tmp_path), toy_rows.tickets(4, seed=1)
    examples = []
    for row, answer in zip(rows, targets_model.annotate(rows), strict=True):
        doc, truth = nlp.make_doc(row["body"]), nlp.make_doc(row["body"])
        doc._.capstext_row = {"subject": row["subject"], "tier": row["tier"]}
        truth._.capstext_numbers = {"rating": {"value": answer["rating"]["value"] + 2}}
        examples.append(Example(doc.copy(), truth))
        nlp(doc)
        assert doc._.capstext_numbers == {"rating": answer["rating"]}
        for name in "area", "topic", "priority":
            label, confidence = answer[name].values()
            assert doc.cats[f"{name}:{label}"] == pytest.approx(confidence, abs=1e-5)
        truth.cats = {key: round(share) for key, share in doc.cats.items()}
    assert list(doc.cats) == nlp.pipe_labels["capstext_classifier"]
    scores = nlp.evaluate(examples)
    assert scores["mean_error"] == {"rating": pytest.approx(2)}
    assert scores["cats_f_per_type"][f"priority:{label}"]["f"] == 1

    assert "blank unless" not in caplog.text
    nlp("a bare text")
    assert "subject, tier, which stay blank unless" in caplog.text
    doc._.capstext_row = {"subject": "goal"}
    with pytest.raises(capstext.CapstextError, match="'tier'"):
        nlp(doc)


def test_a_number_is_no_category(number_model, tmp_path):
    number_model.save(tmp_path)
    doc = pipeline(classifier=tmp_path)("superb")
    assert not doc.cats
    assert doc._.capstext_numbers == {"rating": number_model.annotate(["superb"])[0]}


def test_spans_become_entities(tmp_path):
    sentences, tags = toy.sentences(100)
    spans = [[{"DET": "B-THING", "NOUN": "I-THING"}.get(tag, "O") for tag in row] for row in tags]
    capstext.train(sentences, spans, set=toy.QUICK, out=tmp_path)
    nlp = pipeline(tagger=tmp_path)
    nlp.add_pipe("sentencizer", first=True)
    doc, nothing = nlp.pipe(["they see the dog. they find the house", ""])
    assert [(e.text, e.label_) for e in doc.ents] == [("the dog", "THING"), ("the house", "THING")]
    assert not nothing.ents and not doc.has_annotation("TAG")
    assert nlp.pipe_labels["capstext_tagger"] == ["THING"]
    truth = {"entities": [(9, 16, "THING"), (18, 22, "THING")]}
    assert nlp.evaluate([Example.from_dict(nlp.make_doc(doc.text), truth)])["ents_f"] == 0.5


def test_evaluate_scores_both_components(classifier_folder, tagger_folder):
    nlp = pipeline(classifier=classifier_folder, tagger=tagger_folder)
    assert nlp.pipe_labels["capstext_classifier"] == sorted(toy.CUES)
    assert "NOUN" in nlp.pipe_labels["capstext_tagger"]
    truth = {"cats": {"food": 1, "sport": 0, "weather": 0}, "pos": ["DET", "VERB"]}
    scores = nlp.evaluate([Example.from_dict(nlp.make_doc("the soup"), truth)])
    assert scores["cats_micro_f"] == 1 and scores["pos_acc"] == 0.5 and "lemma_acc" not in scores


def test_joint_columns_fill_their_own_fields(tmp_path):
    lines = []
    for words, tags in zip(*toy.sentences(60), strict=True):
        for number, (word, tag) in enumerate(zip(words, tags, strict=True), 1):
            features = "Number=Sing" if tag == "NOUN" else "_"
            lines.append(f"{number}\t{word}\t_\t{tag}\t{tag[0]}x\t{features}\t_\t_\t_\t_\n")
        lines.append("\n")
    (data := tmp_path / "data.conllu").write_text("".join(lines))
    capstext.train(data, tag_column="upos,xpos,feats", set=toy.QUICK, out=tmp_path / "model")
    doc = pipeline(tagger=tmp_path / "model")("the dog")
    found = [(token.pos_, token.tag_, str(token.morph)) for token in doc]
    assert found == [("DET", "Dx", ""), ("NOUN", "Nx", "Number=Sing")]


def test_a_wrong_model_is_named(classifier_folder):
    for folder, message in (classifier_folder, "not tag"), ("absent", "not a capstext model"):
        with pytest.raises(capstext.CapstextError, match=message):
            pipeline(tagger=folder)("the dog")


@pytest.mark.parametrize("effort", [None, "quick", "best"])
def test_the_effort_holds_in_every_copy(effort, joined_classifier, tmp_path):
    joined_classifier.save(tmp_path / "model")
    settings = {"effort": effort} if effort else {}
    pipeline(settings, classifier=tmp_path / "model").to_disk(tmp_path / "pipeline")
    shutil.rmtree(tmp_path / "model")
    loaded = spacy.load(tmp_path / "pipeline")
    unpacked = spacy.blank("en")
    unpacked.add_pipe("capstext_classifier", config=settings)
    unpacked.from_bytes(loaded.to_bytes())
    expected = joined_classifier.predict_proba(several_parts.TEXTS, effort=effort)
    for nlp in loaded, unpacked, pickle.loads(pickle.dumps(unpacked)):
        found = [list(doc.cats.values()) for doc in nlp.pipe(several_parts.TEXTS)]
        assert found == pytest.approx(expected, abs=1e-5)


def test_entities_follow_the_effort_which_a_saved_pipeline_may_change(joined_tagger, tmp_path):
    joined_tagger.save(tmp_path / "model")
    pipeline({"effort": "quick"}, tagger=tmp_path / "model").to_disk(tmp_path / "pipeline")
    shutil.rmtree(tmp_path / "model")
    sentences = [["the", word, word, "they", "the"] for word in ("Zorb", "see", "they", "x", "the")]
    found = {}
    for effort in "quick", "best":
        override = {"components.capstext_tagger.effort": effort}
        docs = spacy.load(tmp_path / "pipeline", config=override).pipe(map(" ".join, sentences))
        found[effort] = [[(each.start, each.end) for each in doc.ents] for doc in docs]
        assert found[effort] == [
            [(span.token_start, span.token_end) for span in tagged.spans]
            for tagged in joined_tagger.annotate(sentences, effort=effort)
        ]
    assert found["quick"] != found["best"]


def test_a_wrong_effort_is_refused_at_once(classifier_folder):
    with pytest.raises(capstext.CapstextError, match=r"^effort takes quick, balanced or best"):
        pipeline({"effort": "fast"}, classifier=classifier_folder)


@pytest.mark.parametrize("kind", ["Classifier", "Tagger"])
def test_a_pickle_of_release_0_2_finds_its_component(kind):
    component = spacy.blank("en").add_pipe(f"capstext_{kind.lower()}")
    assert pickle.loads(f"ccapstext.spacy\n_{kind}\n.".encode()) is type(component)
