# Every target does its own set-up, in .venv, and needs only Python 3.11+ and make.
PYTHON ?= python3
BIN := .venv/bin
ENGINES_BIN := .engines/venv/bin
ENGINES ?= databricks clickhouse bigquery mysql snowflake
ENGINE_TESTS ?= tests/answers tests/db tests/language/test_catalog.py tests/faults/test_stale_truths.py
GENERATED ?= 500
COMPILE := $(BIN)/uv pip compile -q pyproject.toml --universal --python-version 3.11 --no-header --no-annotate

# Only the modules that the engines import are compiled, on first use.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test pytest test-engines test-install test-lowest test-clients soak lint bench lock vendor

demo: .venv/installed
	@$(BIN)/grainwise demo

# The linters run beside the tests, in the time that those spend waiting.
test: .venv/installed
	$(MAKE) -j2 --no-print-directory lint pytest

pytest: .venv/installed
	$(BIN)/pytest -q -n auto --dist worksteal

# The engines that `make test` leaves out, two at a time; then generated queries on the four quick ones.
test-engines: .engines/installed
	$(MAKE) -j2 --output-sync --keep-going $(ENGINES:%=test-on-%) $(addprefix generated-on-,clickhouse mysql postgres duckdb)

# MySQL is quick enough for every test that takes an engine.
test-on-mysql: ENGINE_TESTS = tests
test-on-trino: .engines/trino
.engines/trino:
	micromamba create -y -q -p "$(CURDIR)/$@" -c conda-forge trino-server=434

test-on-%: .engines/installed
	GRAINWISE_TEST_ENGINES=$* $(ENGINES_BIN)/pytest -q -p no:cacheprovider $(ENGINE_TESTS)

generated-on-%: .engines/installed
	$(ENGINES_BIN)/python -m tests.oracle --engine $* --count $(GENERATED)

# 64 clients of every kind for ten minutes, beside a greedy caller and a model that keeps changing.
# It fails on a wrong answer, an error, growing memory, or memory over the cap.
soak: .venv/installed
	$(BIN)/python -m tests.faults.soak $(ARGS)

# From a wheel and from git, with pip and with uv. PYTHONS="python3.11 python3.15" names the interpreters.
test-install: .venv/installed
	$(BIN)/pytest -q -rP tests/release/install.py

# The tests, or those in ARGS, on the oldest release of each dependency that pyproject.toml allows.
test-lowest: .venv/installed
	$(BIN)/uv venv -q --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip compile -q pyproject.toml --extra arrow --extra mysql --extra postgres \
		--resolution lowest-direct --no-deps --python .venv-lowest -o .venv-lowest/floors.txt
	$(BIN)/uv pip install -q --python .venv-lowest -c .venv-lowest/floors.txt --group dev -e .
	.venv-lowest/bin/pytest -q -p no:cacheprovider $(ARGS)

# The snippets in docs/how-to/agents.md.
test-clients: .venv/installed
	$(BIN)/pytest -q tests/release/clients.py

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed
	$(BIN)/python -m bench $(ARGS)

lock: $(BIN)/uv
	$(COMPILE) --group dev -o requirements.lock
	$(COMPILE) --group engines -o requirements-engines.lock

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q uv==0.14.0

.venv/installed: pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install -q --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	@touch $@

# Without micromamba, the tests look for mysqld on the PATH.
.engines/installed: pyproject.toml requirements-engines.lock | $(BIN)/uv
	test -d .engines/venv || $(BIN)/uv venv -q --python $(BIN)/python .engines/venv
	$(BIN)/uv pip install -q --python $(ENGINES_BIN)/python -r requirements-engines.lock -e .
	test -x .engines/mysql/bin/mysqld || ! command -v micromamba >/dev/null || \
		micromamba create -y -q -p "$(CURDIR)/.engines/mysql" -c conda-forge 'mysql-server=9'
	@touch $@

# Rebuilds the workbench's bundled libraries. Only this target needs Node.
vendor:
	cd vendor && npm ci && node build.js
