PYTHON ?= python3.15
BIN := .venv/bin

.PHONY: install demo test lint schemas

install: .venv/.installed

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable . --group dev
	touch $@

demo: install
	$(BIN)/wikimkg demo

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

schemas: install
	$(BIN)/python -m wikimkg.graph.schema schemas
