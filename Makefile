PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin

.PHONY: test install lint

test: lint install
	cargo test
	$(BIN)/pytest

lint: $(VENV)/.tools
	cargo fmt --all --check
	PYO3_PYTHON=$(BIN)/python cargo clippy --workspace --all-targets -- -D warnings
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy

install: $(VENV)/.tools
	VIRTUAL_ENV=$(abspath $(VENV)) $(BIN)/maturin develop --release

$(VENV)/.tools: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/python -m pip install --quiet --group dev
	touch $@
