# Each target sets up .venv first. It needs Python 3.14 or later, and nothing else.
PYTHON ?= $(shell for python in python$$(cat .python-version) python3 python; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null && echo $$python && break; done)
VENV ?= .venv
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := $(VENV)/$(SCRIPTS)
PIP := $(BIN)/python -m pip --disable-pip-version-check
# Without bytecode, each of the tests' many child processes would compile harvest anew.
unexport PYTHONDONTWRITEBYTECODE
export HARVEST_ARCHIVE_TOOLS ?= $(VENV)/archive-tools

.PHONY: demo tools test test-lowest test-windows bench lint docs clean

demo: $(VENV)/installed
	$(BIN)/harvest demo
	$(BIN)/harvest search demo cooking apples --limit 2
	@echo 'Open projects/demo/index.html, and try its search box and its Shed, which JavaScript draws.'

tools: $(VENV)/installed-dev $(HARVEST_ARCHIVE_TOOLS)/installed

test: tools
	$(BIN)/python -m pytest -q -n auto --dist worksteal $(ARGS)

# Every `NAME>=VERSION` in pyproject.toml becomes `NAME==VERSION`.
test-lowest: $(HARVEST_ARCHIVE_TOOLS)/installed
	$(BIN)/python -m venv --without-pip $(VENV)/lowest
	grep -oE '"[A-Za-z][^" ]*>=[0-9.]+' pyproject.toml | sed -E 's/"|\[.*\]//g; s/>=/==/' >$(VENV)/lowest/pins
	$(PIP) --python $(VENV)/lowest/$(SCRIPTS)/python install --quiet --constraint $(VENV)/lowest/pins --editable '.[test]'
	$(VENV)/lowest/$(SCRIPTS)/python -m pytest -q -n auto --dist worksteal $(ARGS)

test-windows: | $(VENV)/created
	PYTHON=$(BIN)/python .ci/windows $(VENV)/windows -n auto $(ARGS)

bench: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/installed
	$(BIN)/python -m harvest.config.reference docs

clean:
	rm -rf $(VENV) .mypy_cache .pytest_cache .ruff_cache .import_linter_cache

$(VENV)/created:
	@test -n "$(PYTHON)" || { echo "harvest needs Python 3.14 or later; name it with PYTHON=..." >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
	@touch $@

$(VENV)/installed: pyproject.toml | $(VENV)/created
	$(PIP) install --quiet --editable .
	@touch $@

$(VENV)/installed-dev: pyproject.toml | $(VENV)/created
	$(PIP) install --quiet --editable '.[dev]'
	@touch $@ $(VENV)/installed

# These judge the exports in the tests. They pin many libraries, so they are kept apart.
$(HARVEST_ARCHIVE_TOOLS)/installed: | $(VENV)/installed-dev
	$(BIN)/python -m venv --without-pip $(@D)
	$(PIP) --python $(@D)/$(SCRIPTS)/python install --quiet --no-compile 'pywb>=2.12' 'wacz>=0.6'
	@touch $@
