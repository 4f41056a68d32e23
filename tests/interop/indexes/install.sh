#!/usr/bin/env bash
# Installs devpi and pypiserver in an environment of their own, and downloads real wheels.
set -euo pipefail

bash tests/interop/install_environment.sh indexes

if ! cmp -s requirements.txt .tools/wheels.txt; then
  rm -rf .tools/wheels
  download=(.venv/bin/pip download --quiet --disable-pip-version-check --no-deps -d .tools/wheels)
  "${download[@]}" --require-hashes -r requirements.txt
  # uv's wheel has about 20 MB.
  "${download[@]}" --require-hashes -r <(sed -n '/^uv==/,/# via/p' requirements-dev.txt)
  cp requirements.txt .tools/wheels.txt
fi
