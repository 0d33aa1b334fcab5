PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
R_ENV := .r-env
R_BIN := $(CURDIR)/$(R_ENV)/bin
WITH_R := PATH="$(R_BIN):$$PATH" R_HOME="$(CURDIR)/$(R_ENV)/lib/R"

.PHONY: bench build-r check-wheel docs record-r test-r build demo test lint

$(VENV)/ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --group dev
	touch $@

build: $(VENV)/ready
	PIP_QUIET=1 VIRTUAL_ENV="$(CURDIR)/$(VENV)" $(BIN)/maturin develop --quiet --release --locked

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

# Builds the manual into site/. `.venv/bin/python docs/run_pages.py` redraws its pictures.
docs: $(VENV)/ready
	$(BIN)/python -m pip install --quiet --group docs
	$(BIN)/mkdocs build --strict

# Builds dist/*.whl, and tries it in a new environment that has no Rust, no R and no extras.
check-wheel: build
	rm -f dist/*.whl
	VIRTUAL_ENV="$(CURDIR)/$(VENV)" $(BIN)/maturin build --quiet --release --locked \
		--interpreter "$(CURDIR)/$(BIN)/python" --out dist
	$(BIN)/python .ci/check_install.py dist/*.whl

$(R_ENV)/created: r_compat/environment.yml
	rm -rf $(R_ENV)
	$(PYTHON) r_compat/create_environment.py $(R_ENV)
	touch $@

$(R_ENV)/ready: $(R_ENV)/created pyproject.toml
	"$(R_BIN)/python" -m pip install --quiet --group dev
	touch $@

build-r: $(R_ENV)/ready
	env -u VIRTUAL_ENV CONDA_PREFIX="$(CURDIR)/$(R_ENV)" "$(R_BIN)/maturin" develop --quiet --release --locked

test-r: build-r
	$(WITH_R) "$(R_BIN)/python" -m pytest -m r --require-r -rfEs

# Rewrites the outputs of R that `make test` checks against.
record-r: $(R_ENV)/created
	for script in r_compat/record/*.R; do $(WITH_R) "$(R_BIN)/Rscript" "$$script" || exit; done

# `make bench ONLY="bart random"` runs benchmarks/bench_bart.py and bench_random.py alone.
bench: build-r
	"$(R_BIN)/python" -m pip install --quiet --group bench
	$(WITH_R) "$(R_BIN)/python" benchmarks/run.py $(ONLY)
