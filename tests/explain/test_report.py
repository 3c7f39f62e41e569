"""The report, opened in a real browser."""

from contextlib import contextmanager

import pytest
import toy
from scipy.stats import binomtest

import capstext
from capstext.data.read_options import ReadOptions
from capstext.report.comparison import mcnemar
from capstext.report.page import build_page

NAMES = {"food": "<script>alert(1)</script>", "sport": "$x$ [bold]\x1b[2J", "weather": "מזג 天气"}
MARKUP = "<img/src=x onerror=alert(1)> {{7*7}} 今天 שלום"


@contextmanager
def opened(browser, path):
    """Fails if the page logs anything, opens a dialogue, or asks for anything but itself."""
    page, events = browser.new_page(viewport={"width": 380, "height": 700}), []
    for kind in "console", "pageerror", "dialog":
        page.on(kind, events.append)
    page.on("request", lambda r: r.url.startswith("data:") or events.append(r.url))
    page.goto(path.as_uri())
    yield page
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert events == [path.as_uri()]
    page.close()


@pytest.fixture(scope="module")
def two_models(tmp_path_factory):
    """The second has learned two labels the wrong way round. Three labels in the data are wrong."""
    folder = tmp_path_factory.mktemp("report")
    texts, labels = toy.texts(150)
    swapped = [{"food": "sport", "sport": "food"}.get(label, label) for label in labels]
    for name, arch, given in ("<b>good", "capsule", labels), ("swapped", "cnn", swapped):
        named = [NAMES[label] for label in given]
        capstext.train(texts, named, arch=arch, vectors="none", set=toy.QUICK, out=folder / name)
    texts, labels = toy.texts(60, seed=1)
    texts += [f"soup soup {MARKUP} soup", "rain", "a storm"]
    labels += ["weather", "sport", "sport"]
    toy.write_csv(folder / "data.csv", texts, [NAMES[label] for label in labels])
    arguments = "<b>good", "swapped", "--data", "data.csv", "--out", "report.html"
    result = toy.run("report", *arguments, cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder / "report.html"


def test_errors_can_be_filtered_by_label(browser, two_models):
    with opened(browser, two_models) as page:
        errors = page.locator("#m1 .errors")
        visible = errors.locator("li:visible p")
        assert visible.count() == 3
        errors.locator("[name=truth]").select_option(label=NAMES["weather"])
        assert visible.all_inner_texts() == [f"soup soup {MARKUP} soup"]
        errors.locator("[name=guess]").select_option(label=NAMES["weather"])
        assert (visible.count(), errors.locator("output").inner_text()) == (0, "0 of 3")
        errors.locator("[name=truth]").select_option(label="any")
        assert sorted(visible.all_inner_texts()) == ["a storm", "rain"]

        many = page.locator("#m2 .errors")
        assert many.locator("li:visible").count() == 10
        many.get_by_role("button").click()
        assert many.locator("li:visible").count() == 40


def test_names_stay_text(browser, two_models):
    with opened(browser, two_models) as page:
        text = page.inner_text("body")
        for name in "<b>good", *NAMES.values():
            assert name.replace("\x1b", "\\x1b") in text
        assert page.locator("script").count() == 1


def test_the_findings_are_right(browser, two_models):
    with opened(browser, two_models) as page:
        assert page.locator("#m1 .headline dd").first.inner_text() == f"{60 / 63:.1%}"
        assert page.locator(".pair td").all_inner_texts() == ["", "20", "40", "0", "3"]
        assert "<b>good is better" in page.inner_text(".pair figcaption")
        assert page.locator("#comparison li").count() == 40
        phrases = page.locator("#m1 .phrases dd").nth(1).locator("bdi").all_inner_texts()
        assert phrases[0] in toy.CUES["food"]
        inside = page.locator("#m1 details").first
        assert inside.locator(".heat").count() == 4
        even, routed = (table.all_inner_texts() for table in couplings_of(inside))
        assert set(even) == {"33.3"} != set(routed)
        assert sum(map(float, routed[:3])) == pytest.approx(100, abs=0.2)
        assert page.locator("#m2 .couplings").count() == 0


def couplings_of(sample):
    return [table.locator("td[style]") for table in sample.locator(".couplings").all()]


@pytest.mark.parametrize("task", ["classify", "tag"])
def test_every_network_can_be_reported(browser, tmp_path, task):
    make = toy.sentences if task == "tag" else toy.texts
    folders = []
    for preset in "fast", "paper":
        for arch in "capsule", "cnn", "lstm":
            folders.append(tmp_path / f"{preset}-{arch}")
            settings = {"epochs": 1, "width": 16, "holdout": 0 if arch == "cnn" else 0.2}
            settings["primary_capsules"] = 4
            options = {"preset": preset, "arch": arch, "vectors": "none", "set": settings}
            capstext.train(*make(30), out=folders[-1], **options)
    inputs, labels = make(12, seed=1)
    if task == "tag":
        inputs, labels = (
            [*inputs, ["x" * 10**5, *inputs[0] * 40]],
            [*labels, ["X", *labels[0] * 40]],
        )
        data = toy.write_columns(tmp_path / "data.conll", inputs, labels)
    else:
        data = toy.write_csv(tmp_path / "data.csv", [*inputs, "a b " * 9000], [*labels, "other"])
    (path := tmp_path / "report.html").write_text(build_page(folders, data, ReadOptions()), "utf-8")
    assert "x" * 100 not in path.read_text("utf-8") and "a b " * 200 not in path.read_text("utf-8")
    with opened(browser, path) as page:
        assert page.locator(".pair").count() == 15
        iterations = [len(couplings_of(page.locator(f"#m{n} details").first)) for n in range(1, 7)]
        assert iterations == [2, 0, 0, 3, 0, 0]


def test_a_multi_label_report_names_the_files_own_lines(browser, multi_label_folder, tmp_path):
    rows = "soup today,food", "", ",food", "goal and rain,sport|food", "a storm,weather|sport"
    (data := tmp_path / "data.csv").write_text("\n".join(["text,labels", *rows]))
    page = build_page([multi_label_folder], data, ReadOptions())
    (path := tmp_path / "report.html").write_text(page, "utf-8")
    with opened(browser, path) as page:
        page.locator("[name=truth]").select_option(label="sport")
        assert page.locator(".errors li:visible").count() == 2
        page.locator("[name=truth]").select_option(label="food")
        facts = page.inner_text(".errors li:visible .facts")
        assert "food, sport" in facts and "sport, weather" in facts and facts.endswith("line 5")


def test_many_labels_get_a_picture_and_a_list(browser, tmp_path):
    labels = [f"topic_number_{n}" for n in range(77)] * 3
    texts = [f"about word{n % 77} and {n}" for n in range(len(labels))]
    capstext.train(texts, labels, vectors="none", set=toy.QUICK, out=tmp_path / "model")
    data = toy.write_csv(tmp_path / "data.csv", texts[1:], labels[:-1])
    page = build_page([tmp_path / "model"], data, ReadOptions())
    (path := tmp_path / "report.html").write_text(page, "utf-8")
    with opened(browser, path) as page:
        assert page.get_by_alt_text("The confusion matrix").is_visible()
        assert page.locator(".names tr").count() == 16
        assert page.locator(".errors [name=truth] option").count() == 78


@pytest.mark.parametrize("counts", [(0, 1), (3, 12), (40, 25), (7, 7), (900, 1000)])
def test_mcnemars_test_is_the_exact_binomial(counts):
    assert mcnemar(*counts) == pytest.approx(binomtest(counts[0], sum(counts)).pvalue)
    assert mcnemar(0, 0) == 1


def test_mistakes_are_explained_and_change_nothing(classifier_folder, tagger_folder, tmp_path):
    data = toy.write_csv(tmp_path / "data.csv", *toy.texts(9))
    (old := tmp_path / "old.html").write_text("an earlier report")
    before = toy.read_files(tmp_path)
    for folders, out, message in (
        ([classifier_folder, tagger_folder], old, "but not both"),
        ([classifier_folder], data, "is the input file"),
        ([classifier_folder], classifier_folder / "r.html", "inside the model's folder"),
    ):
        result = toy.run("report", *folders, "--data", data, "--out", out)
        assert result.returncode == 1 and message in result.stderr
    assert toy.read_files(tmp_path) == before
