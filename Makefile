# Needs Python 3.11 or later. To choose one: make demo PYTHON=/path/to/python
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11 python; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& { echo $$name; exit; }; done; echo python3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# As installing a wheel does. Where PYTHONDONTWRITEBYTECODE is set, every command would compile anew.
COMPILE := $(BIN)/python -m compileall -q domain outbox activities workflows workers scholar

.PHONY: demo test test-rules benchmarks drill lint docs constraints

demo: .venv/installed
	@$(COMPILE)
	$(BIN)/scholar demo

test: .venv/installed-dev
	@$(COMPILE)
	$(BIN)/python -m pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder $(ARGS)

test-rules: .venv/installed-dev
	$(BIN)/python -m pytest tests/domain $(ARGS)

benchmarks: .venv/installed-dev
	@$(COMPILE)
	$(BIN)/python -m benchmarks $(ARGS)

drill: .venv/installed-dev .venv/rclone
	@$(COMPILE)
	$(BIN)/python -m tests.drill $(ARGS)

lint: .venv/installed-dev .venv/js/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	.venv/js/node_modules/.bin/tsc --project scholar/dsh

docs: .venv/installed
	$(BIN)/python -m workers.reference > .venv/settings.md
	mv .venv/settings.md docs/settings.md

# Keeps the pins that still fit. To move them all on: make constraints ARGS=--upgrade
constraints: | $(BIN)/pip
	$(INSTALL) uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --quiet \
		--fork-strategy fewest --no-annotate --custom-compile-command "make constraints" \
		--output-file constraints.txt $(ARGS)

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Durable Scholar into .venv. The first time takes a minute or two."
	$(INSTALL) --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Durable Scholar and its test tools into .venv."
	$(INSTALL) --constraint constraints.txt --editable ".[dev]"
	@touch $@ .venv/installed

.venv/js/installed: | $(BIN)/pip
	npm install --silent --no-audit --no-fund --no-package-lock --prefix .venv/js \
		typescript@5.9.3 @types/node@22.18.0
	@touch $@

# An S3 server for the tests.
.venv/rclone: | .venv/installed-dev
	$(BIN)/python -m activities.core.programs.fetch conda-forge "rclone >=1.70" $(CURDIR)/$@

# A Python as conda builds it, which lacks some system calls, for the tests.
.venv/conda: | .venv/installed-dev
	$(BIN)/python -m activities.core.programs.fetch conda-forge "python 3.12.*" $(CURDIR)/$@

$(BIN)/pip:
	@"$(PYTHON)" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "Python 3.11 or later is needed, and $(PYTHON) is $$("$(PYTHON)" -V 2>/dev/null || echo missing or too old)." \
			"Install one, or name one: make $(MAKECMDGOALS) PYTHON=/path/to/python" >&2; exit 1; }
	"$(PYTHON)" -m venv .venv
