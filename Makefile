# `make demo` and `make test` each work on a fresh machine: they install what is missing first.
# `PYTHON=/path/to/python3 make` chooses the interpreter.

BIN = .venv/bin
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

.PHONY: demo test setup lint

demo:
	@scripts/setup.sh demo
	@PATH="$$PWD/$(BIN):$$PATH" scripts/demo.sh

test: setup
	ODSBUILD_REQUIRE_TOOLS=1 $(BIN)/pytest -n $(JOBS) --dist loadgroup

setup:
	@scripts/setup.sh test

lint:
	@scripts/setup.sh python
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
