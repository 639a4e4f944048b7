PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint benchmarks verdict pins

demo: $(VENV)/.ready
	$(BIN)/townhall compare ant-world
	$(BIN)/townhall compare deep-sea-treasure-v0 --report build/report.html

test: lint
	$(BIN)/pytest -n auto --dist loadfile

lint: $(VENV)/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

verdict: $(VENV)/.ready
	$(BIN)/python benchmarks/verdict.py

$(VENV)/.ready: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt --editable .
	touch $@
