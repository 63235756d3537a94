PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
OLDEST := .venv-oldest

export ORT_DISABLE_TELEMETRY ?= 1

.PHONY: build test test-all test-models test-oldest bench docs lint bytecode clean

build: $(VENV)/.base
	$(BIN)/nodegen build
	cd examples/cpp_kernels && $(abspath $(BIN))/nodegen build

test: lint bytecode
	$(BIN)/pytest -q -rfEs -n auto

test-all: test
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32 -p nodegen
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin -p nodegen
	$(BIN)/pytest -q -rfEs -n auto -m 'slow and not models'

test-models: $(VENV)/.dev
	$(BIN)/pytest -q -m models

test-oldest: $(OLDEST)/.installed
	$(OLDEST)/bin/pytest -q -m 'not models' tests/test_docs.py

bench: $(VENV)/.dev
	$(BIN)/pip install --quiet -e '.[bench]'
	set -e; for name in graph toolchain onnx_round_trip torch_load operators cpp_kernels rewriting simplifying fused_transformer type_inference session definition_tests shaped_instances migrating partitioning diff growth large_models; do \
		PYTHONPATH=tests/kits:tests/sweeps $(BIN)/python benchmarks/$$name.py; done

docs: $(VENV)/.docs
	$(BIN)/mkdocs build

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/black --check --quiet --diff .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/nodegen build --check

# As pip does for an installed package. Where Python may not write any itself, each new
# process would compile nodegen again.
bytecode: $(VENV)/.dev
	$(BIN)/python -m compileall -q nodegen generated

clean:
	rm -rf $(VENV) $(OLDEST) build dist site

# The committed output is one black release's, so even a bare build takes that one.
$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -e . $$(grep -o 'black==[0-9.]*' pyproject.toml)
	touch $@

$(VENV)/.dev: $(VENV)/.base
	$(BIN)/pip install --quiet -e '.[dev]'
	touch $@

$(VENV)/.docs: $(VENV)/.base
	$(BIN)/pip install --quiet -e '.[docs]'
	touch $@

# Without isolation, so that the oldest hatchling builds nodegen too.
$(OLDEST)/.installed: pyproject.toml .ci/lower_bounds.py
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/python .ci/lower_bounds.py > $(OLDEST)/bounds.txt
	$(OLDEST)/bin/pip install --quiet -r $(OLDEST)/bounds.txt editables onnxscript pytest
	$(OLDEST)/bin/pip install --quiet --no-build-isolation --no-deps -e .
	touch $@
