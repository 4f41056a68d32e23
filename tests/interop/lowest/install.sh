#!/usr/bin/env bash
# Installs Wheelgraph on the lowest versions that pyproject.toml allows, in an environment of its own.
set -euo pipefail

tools=.tools/lowest
here=tests/interop/lowest

if ! cat pyproject.toml $here/requirements*.txt | cmp -s - "$tools/installed.txt"; then
  .venv/bin/python -m venv --clear --without-pip "$tools"
  install=(.venv/bin/pip --python "$tools/bin/python" install --quiet --disable-pip-version-check)
  "${install[@]}" --require-hashes -r $here/requirements.txt -r $here/requirements-test.txt
  "${install[@]}" --no-deps --no-build-isolation --editable .
  cat pyproject.toml $here/requirements*.txt > "$tools/installed.txt"
fi
