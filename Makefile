PYTHON ?= python3
BIN := .venv/bin
# In compat mode the checkout is on sys.path, so its packages win over a user's own corpora/ folder.
INSTALL := $(BIN)/python -m pip install --config-settings editable_mode=compat --editable

.PHONY: install demo test test-full lint

install: .venv/.dev

demo: .venv/.runtime
	$(BIN)/giati demo

test: .venv/.dev
	$(BIN)/pytest

# Tests skip what is missing: public corpora (GIATI_DATA), and Kaldi and lmplz (PATH).
test-full: .venv/.peers
	$(BIN)/pytest -m "full or not full" -rs

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: setup.cfg | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.dev: setup.cfg | $(BIN)/python
	$(INSTALL) ".[dev]"
	touch .venv/.runtime $@

.venv/.peers: setup.cfg | $(BIN)/python
	$(INSTALL) ".[dev,peers]"
	touch .venv/.runtime .venv/.dev $@
