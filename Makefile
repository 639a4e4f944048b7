PYTHON ?= python3
VENV ?= .venv
PEERS ?= .venv-peers
BIN = $(VENV)/bin
BENCHMARKS = engine decide bandits bandit_context bandit_traffic compromise truth continuous gpi baselines logs untuned slow deploying house thesis report cluster everything

.PHONY: demo test test-thorough lint benchmarks verdict api pins

demo: $(VENV)/.product
	$(BIN)/townhall compare ant-world
	$(BIN)/townhall compare deep-sea-treasure-v0 --report build/report.html
	$(BIN)/python examples/charging_cars.py

test: lint
	$(BIN)/pytest -n auto --dist worksteal

test-thorough: $(VENV)/.tools
	$(BIN)/pytest -m slow
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -n auto --ignore tests/scale --ignore tests/report --ignore tests/cli --ignore tests/experiments

lint: $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(PEERS)/.peers
	for name in $(BENCHMARKS); do $(PEERS)/bin/python benchmarks/$$name.py || exit; done

verdict: $(VENV)/.product
	$(BIN)/python benchmarks/verdict.py

api: $(VENV)/.product
	$(BIN)/python docs/write_api.py

pins:
	uv pip compile pyproject.toml --group dev --universal --python-version 3.11 --no-header --no-annotate -o requirements-dev.txt

$(VENV)/.product: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.txt --editable .
	touch $@

$(VENV)/.tools: $(VENV)/.product
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt
	touch $@

$(PEERS)/.peers: pyproject.toml
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet --upgrade pip
	$(PEERS)/bin/python -m pip install --quiet --group peers --editable ".[cluster]"
	touch $@
