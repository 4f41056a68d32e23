#!/usr/bin/env bash
# Installs Poetry, PDM and Pipenv in an environment of their own.
set -euo pipefail

tools=.tools/projects
pins=tests/interop/projects/requirements.txt

if ! cmp -s "$pins" "$tools/installed.txt"; then
  .venv/bin/python -m venv --clear --without-pip "$tools"
  .venv/bin/pip --python "$tools/bin/python" install --quiet --disable-pip-version-check \
    --require-hashes -r "$pins"
  cp "$pins" "$tools/installed.txt"
fi
