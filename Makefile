PYTHON ?= python3
BIN := .venv/bin
# The pins are those tested on Linux. Several have no wheel for an Intel Mac or an older macOS.
PINS := $(if $(filter Linux,$(shell uname)),--constraint constraints.txt)
INSTALL := $(BIN)/pip install --quiet $(PINS)

.PHONY: demo test lint bench

demo: .venv/installed-product
	$(BIN)/lessonledger demo

# One thread for each worker's numerical libraries, which otherwise fight for the same cores.
test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 8 --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python -m benchmarks $(ARGS)

# The product alone. Python compiles the few modules that the demo imports sooner than pip does all.
.venv/installed-product: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) --no-compile --editable .
	touch $@

# With every extra and the developers' tools, which bring torch.
.venv/installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/installed-product

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv
