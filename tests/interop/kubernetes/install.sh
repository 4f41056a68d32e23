#!/usr/bin/env bash
# Installs kubernetes-validate, which carries the API's schemas, in an environment of its own.
set -euo pipefail

tools=.tools/kubernetes
pins=tests/interop/kubernetes/requirements.txt

if ! cmp -s "$pins" "$tools/installed.txt"; then
  .venv/bin/python -m venv --clear --without-pip "$tools"
  .venv/bin/pip --python "$tools/bin/python" install --quiet --disable-pip-version-check \
    --require-hashes -r "$pins"
  cp "$pins" "$tools/installed.txt"
fi
