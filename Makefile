PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo gui test lint

demo: .venv/core
	$(BIN)/crackfly demo

gui: .venv/core
	$(BIN)/crackfly gui

test: .venv/everything
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: .venv/everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/everything: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[train,firmware,dev]'
	touch $@ .venv/core
