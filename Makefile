PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test install programs

demo: .venv/.base
	$(BIN)/capstext demo

test: .venv/.test .venv/slim/.done programs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

install: .venv/.base
	$(PIP) --editable '.[test,benchmark]'

# The pages' tests need a browser, and one test needs WordNet. Without them, those tests skip.
programs:
	@command -v chromium >/dev/null && test -d /usr/share/wordnet || test ! -f /etc/debian_version || \
		{ $(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq chromium wordnet-base; }

.venv/.base: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/slim/.done: .venv/.base requirements-predict.txt
	$(PYTHON) -m venv .venv/slim
	.venv/slim/bin/python -m pip install --quiet --requirement requirements-predict.txt
	.venv/slim/bin/python -m pip install --quiet --no-deps --editable .
	touch $@

.venv/.test: .venv/.base
	$(PIP) --editable '.[test]'
	touch $@
