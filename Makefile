# uv provides the interpreter that .python-version names. Where uv is not on PATH, it is installed into .uv.
UV := $(or $(shell command -v uv),.uv/bin/uv)
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(UV) pip install --quiet --compile-bytecode --python $(BIN)/python
COMPILE := $(UV) pip compile --quiet --upgrade --universal --no-header --no-annotate pyproject.toml

.PHONY: demo install install-dev install-all test lint constraints

demo: install
	$(BIN)/finepdfs build --corpus demo-corpus
	@echo 'To put finepdfs on your PATH: source .venv/bin/activate'

install: $(VENV)/.installed

install-dev: $(VENV)/.installed-dev

# Adds torch and the `aws` extra, whose tests are skipped otherwise.
install-all: $(VENV)/pyvenv.cfg
	$(INSTALL) --constraint infra/constraints.txt --editable '.[dev-all]'
	@touch $(VENV)/.installed $(VENV)/.installed-dev

test: $(VENV)/.installed-dev
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins the latest releases for every platform. The extras of the images hold some packages back, so they have their own file.
constraints: $(VENV)/pyvenv.cfg
	$(COMPILE) --extra dev -o constraints.txt
	$(COMPILE) --extra dev-all --extra gpu -o infra/constraints.txt

.uv/bin/uv:
	python3 -m venv .uv
	.uv/bin/python -m pip install --quiet uv

$(VENV)/pyvenv.cfg: .python-version | $(UV)
	$(UV) venv --quiet --clear --seed --python $$(cat .python-version) $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt $(VENV)/pyvenv.cfg
	$(INSTALL) --constraint constraints.txt --editable .
	@$(BIN)/python -m compileall -q finepdfs_assets
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt $(VENV)/pyvenv.cfg
	$(INSTALL) --constraint constraints.txt --editable '.[dev]'
	@$(BIN)/python -m compileall -q finepdfs_assets
	@touch $@ $(VENV)/.installed
