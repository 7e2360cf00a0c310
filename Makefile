PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: book test test-pages mutants processors reference lint benchmark lock clean

book: $(READY)
	$(BIN)/eesp book $(ARGS)

test: $(READY)
	$(BIN)/pytest --ignore=tests/pages $(ARGS)

# Tests the last build.
test-pages: $(READY)
	$(BIN)/pytest tests/pages $(ARGS)

mutants: $(READY)
	$(BIN)/python tests/mutants.py $(ARGS)

processors: $(READY)
	$(BIN)/python tests/processors.py $(ARGS)

reference: $(READY)
	$(BIN)/eesp verify --update

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: $(READY)
	$(BIN)/python -m benchmarks $(ARGS)

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --group dev \
		--no-annotate --custom-compile-command "make lock" pyproject.toml -o requirements.lock $(ARGS)

clean:
	rm -rf _build

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

$(READY): pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements.lock -e .
	touch $@
