#!/usr/bin/env bash
# Installs tests/interop/$1/requirements.txt in the environment .tools/$1, unless that is current.
set -euo pipefail

tools=.tools/$1
pins=tests/interop/$1/requirements.txt

if ! cmp -s "$pins" "$tools/installed.txt"; then
  .venv/bin/python -m venv --clear --without-pip "$tools"
  .venv/bin/pip --python "$tools/bin/python" install --quiet --disable-pip-version-check \
    --require-hashes -r "$pins"
  cp "$pins" "$tools/installed.txt"
fi
