#!/usr/bin/env bash
# Installs devpi and pypiserver in an environment of their own, and downloads real wheels.
set -euo pipefail

tools=.tools/indexes
pins=tests/interop/indexes/requirements.txt

if ! cmp -s "$pins" "$tools/installed.txt"; then
  .venv/bin/python -m venv --clear --without-pip "$tools"
  .venv/bin/pip --python "$tools/bin/python" install --quiet --disable-pip-version-check \
    --require-hashes -r "$pins"
  cp "$pins" "$tools/installed.txt"
fi

if ! cmp -s requirements.txt .tools/wheels.txt; then
  rm -rf .tools/wheels
  download=(.venv/bin/pip download --quiet --disable-pip-version-check --no-deps -d .tools/wheels)
  "${download[@]}" --require-hashes -r requirements.txt
  # uv's wheel has about 20 MB.
  "${download[@]}" --require-hashes -r <(sed -n '/^uv==/,/# via/p' requirements-dev.txt)
  cp requirements.txt .tools/wheels.txt
fi
