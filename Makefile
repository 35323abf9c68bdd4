PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
DEMO := target/demo

.PHONY: demo test lint install

# A 30 by 30 grid network, and the most probable joint state of a random half of its variables.
demo: install
	mkdir -p $(DEMO)
	$(BIN)/margmap generate grid 30 --seed 1 --out $(DEMO)/grid.uai
	$(BIN)/margmap generate query $(DEMO)/grid.uai --kind hard --seed 1 --out $(DEMO)/half.query
	$(BIN)/margmap solve $(DEMO)/grid.uai --query $(DEMO)/half.query > $(DEMO)/answer.txt
	@head -n 10 $(DEMO)/answer.txt
	@echo "The whole answer is in $(DEMO)/answer.txt"

test: lint install
	cargo test
	$(BIN)/pytest

lint: $(VENV)/.tools
	cargo fmt --all --check
	PYO3_PYTHON=$(BIN)/python cargo clippy --workspace --all-targets -- -D warnings
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy

install: $(VENV)/.maturin
	VIRTUAL_ENV=$(abspath $(VENV)) $(BIN)/maturin develop --release

$(VENV)/.maturin:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1" "maturin>=1.9.4,<2"
	touch $@

$(VENV)/.tools: $(VENV)/.maturin pyproject.toml
	$(BIN)/python -m pip install --quiet --group dev
	touch $@
