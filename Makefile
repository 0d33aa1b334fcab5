PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: build demo test lint

$(VENV)/ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --group dev
	touch $@

build: $(VENV)/ready
	VIRTUAL_ENV="$(CURDIR)/$(VENV)" $(BIN)/maturin develop --quiet --release --locked

demo: build
	$(BIN)/python examples/mpg.py

test: build
	cargo test --release --locked -p covary-core
	$(BIN)/pytest

lint: build
	cargo fmt --all --check
	PYO3_PYTHON="$(CURDIR)/$(BIN)/python" cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
