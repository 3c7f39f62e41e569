PYTHON ?= python3
# Where torch's CPU builds are. With `TORCH_INDEX=`, the usual build is installed.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
# A folder of the public data sets. Without one, `make papers` downloads those that it needs.
CAPSTEXT_DATA ?= ../shared/data
BIN := .venv/bin
OLDEST := .venv/oldest/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile
# These train only toy models, and start no server, browser or cluster.
QUICK := tests/data tests/formats tests/writers tests/text tests/vectors \
	tests/test_imports.py tests/test_interface.py tests/test_metrics.py \
	tests/storage/test_storage.py tests/inference/test_texts.py tests/training/test_training.py \
	tests/docs/test_links.py tests/docs/test_reference.py \
	tests/outputs/test_confidence.py tests/outputs/test_spans.py tests/scoring/test_routing_terms.py

# Compiling every module of the tests' libraries takes minutes, so Python keeps those that it uses.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo papers quick test types pytest oldest install docs

demo: .venv/.base
	$(BIN)/capstext demo

papers: .venv/.base
	$(BIN)/capstext study studies/papers.toml --out results \
		$(if $(wildcard $(CAPSTEXT_DATA)),--data-folder '$(CAPSTEXT_DATA)')

quick: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(PYTEST) $(QUICK)

test: .venv/.test .venv/slim/.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(MAKE) --jobs 2 --no-print-directory types pytest

types: .venv/.test
	$(BIN)/mypy

pytest: .venv/.test .venv/slim/.done
	$(PYTEST)

# Each declared dependency at its lower bound, except those that constraints.txt pins.
oldest:
	$(PYTHON) -m venv --clear .venv/oldest
	$(PYTHON) tests/oldest_versions.py > .venv/oldest/versions.txt
	$(OLDEST)/python -m pip install --quiet --no-compile --constraint constraints.txt \
		--constraint .venv/oldest/versions.txt --editable . \
		grimp httpx hypothesis openpyxl pandas polars pytest pytest-xdist seqeval spacy udtools
	OMP_NUM_THREADS=1 $(OLDEST)/pytest --numprocesses 2 --dist loadfile $(QUICK)

install: .venv/.base
	$(PIP) --editable '.[test,benchmark]'

docs: .venv/.base
	$(BIN)/python tools/write_reference.py

.venv/.base: pyproject.toml constraints.txt setup.py $(wildcard src/capstext/native/c/*)
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python tools/install_cpu_torch.py --index '$(TORCH_INDEX)' --constraint constraints.txt
	$(PIP) --editable .
	touch $@

.venv/slim/.done: .venv/.base requirements-predict.txt
	$(PYTHON) -m venv .venv/slim
	.venv/slim/bin/python -m pip install --quiet --no-compile --requirement requirements-predict.txt
	.venv/slim/bin/python -m pip install --quiet --no-deps --editable .
	touch $@

.venv/.test: .venv/.base
	$(PIP) --no-compile --editable '.[test]'
	touch $@
