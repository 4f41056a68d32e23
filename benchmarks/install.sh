#!/usr/bin/env bash
# Installs the load generator and the benchmark's peers: the Node servers and pip-audit.
set -euo pipefail

if ! command -v wrk >/dev/null; then
  if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
    echo "The benchmark needs wrk: sudo apt install wrk, or brew install wrk." >&2
    exit 1
  fi
  apt-get update -qq
  apt-get install -y -qq wrk >/dev/null
fi
command -v npm >/dev/null || { echo "The benchmark needs Node 20 or later, with npm." >&2; exit 1; }
if [ ! benchmarks/peers/node_modules/.package-lock.json -nt benchmarks/peers/package-lock.json ]; then
  npm ci --prefix benchmarks/peers --ignore-scripts --no-audit --no-fund --loglevel error
fi

tools=.tools/pip-audit
pins=benchmarks/peers/requirements.txt
if ! cmp -s "$pins" "$tools/installed.txt"; then
  .venv/bin/python -m venv --clear --without-pip "$tools"
  .venv/bin/pip --python "$tools/bin/python" install --quiet --disable-pip-version-check \
    --require-hashes -r "$pins"
  cp "$pins" "$tools/installed.txt"
fi
