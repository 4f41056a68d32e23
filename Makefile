# Each target sets up what it needs. Pass flags with ARGS, as in `make run ARGS="--port 9000"`.
PYTHON ?= python3
BIN := .venv/bin
LOWEST := tests/interop/lowest
GRAPHIQL := gateway/wheelgraph/http/pages/static/vendor

.PHONY: run demo test test-3.14 lint interop image bench soak schema lock graphiql

run: .venv/run.stamp graphiql
	@exec $(BIN)/wheelgraph serve $(ARGS)

demo: .venv/run.stamp graphiql
	@exec $(BIN)/wheelgraph serve --snapshot examples/snapshot $(ARGS)

test: .venv/dev.stamp
	$(BIN)/pytest -q -n auto --dist worksteal $(ARGS)

test-3.14: .venv/dev.stamp
	bash tests/python314/install.sh
	.tools/python314/bin/pytest -q -n auto --dist worksteal $(ARGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

interop: .venv/dev.stamp $(GRAPHIQL)
	set -e; for installer in tests/interop/*/install.sh; do bash $$installer; done
	$(BIN)/pytest -q tests/interop $(ARGS)
	$(if $(ARGS),,.tools/lowest/bin/pytest -q -n auto --dist worksteal)

image: .venv/dev.stamp
	$(BIN)/pytest -q tests/image $(ARGS)

bench: .venv/dev.stamp
	bash benchmarks/install.sh
	$(BIN)/python -m benchmarks $(ARGS)

soak: .venv/dev.stamp
	bash tests/interop/cache/install.sh
	$(BIN)/python -m tests.soak $(ARGS)

schema: .venv/run.stamp
	$(BIN)/wheelgraph schema > schema/schema.graphql
	$(BIN)/wheelgraph schema --subgraph > schema/subgraph.graphql

LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes \
	--custom-compile-command "make lock" $(ARGS)
lock: .venv/dev.stamp
	$(LOCK) pyproject.toml -o requirements.txt
	$(LOCK) pyproject.toml --extra otel -c requirements.txt -o requirements-otel.txt
	$(LOCK) --group build -c requirements.txt -o requirements-build.txt
	$(LOCK) --group dev -c requirements-otel.txt -c requirements-build.txt -o requirements-dev.txt
	$(LOCK) tests/interop/projects/requirements.in -o tests/interop/projects/requirements.txt
	$(LOCK) tests/interop/kubernetes/requirements.in -o tests/interop/kubernetes/requirements.txt
	$(LOCK) tests/interop/ci/requirements.in -o tests/interop/ci/requirements.txt
	$(LOCK) tests/interop/pandas/requirements.in -o tests/interop/pandas/requirements.txt
	$(LOCK) benchmarks/peers/requirements.in -o benchmarks/peers/requirements.txt
	$(LOCK) pyproject.toml --extra otel --resolution lowest-direct -o $(LOWEST)/requirements.txt
	$(LOCK) --group test --group build -c $(LOWEST)/requirements.txt -o $(LOWEST)/requirements-test.txt

# Without npm, or when it fails, the page loads the same files from a CDN.
graphiql:
	@if command -v npm >/dev/null; then $(MAKE) --silent $(GRAPHIQL) \
		|| echo "GraphiQL could not be installed, so it will load from a CDN."; fi

$(GRAPHIQL): gateway/graphiql/package-lock.json
	npm ci --prefix gateway/graphiql --ignore-scripts --no-audit --no-fund --loglevel error
	npm run --prefix gateway/graphiql --silent vendor
	@touch $@

.venv/run.stamp: requirements.txt requirements-build.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed; name one with PYTHON=")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --require-hashes -r requirements.txt -r requirements-build.txt
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	@# pip does this for every other package. Without it, a command may start twice as slowly.
	$(BIN)/python -m compileall -q gateway/wheelgraph schema/wheelgraph_schema
	@touch $@

.venv/dev.stamp: .venv/run.stamp requirements-dev.txt
	$(BIN)/pip install --quiet --require-hashes -r requirements-dev.txt
	@touch $@
