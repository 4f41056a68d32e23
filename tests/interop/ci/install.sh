#!/usr/bin/env bash
# Installs the packages that carry the schemas of CycloneDX, GitHub's workflows and SARIF.
set -euo pipefail

bash tests/interop/install_environment.sh ci

folder=tests/interop/ci
if ! [ "$folder/node_modules/.package-lock.json" -nt "$folder/package-lock.json" ]; then
  npm ci --prefix "$folder" --ignore-scripts --no-audit --no-fund --loglevel error >/dev/null
fi
