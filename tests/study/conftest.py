import pytest
import toy

SPEC = """
data = { name = "toy", train = "data.csv" }
folds = 3
fractions = [20, 100]
seeds = [1, 2]
shuffle_words = true

[settings]
vectors = "none"
width = 16
epochs = 3
ngram_votes = false

[grid]
arch = ["capsule", "cnn"]
"""


@pytest.fixture(scope="session")
def spec(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spec")
    toy.write_csv(folder / "data.csv", *toy.texts(150))
    (folder / "toy.toml").write_text(SPEC)
    return folder / "toy.toml"
