#!/usr/bin/env bash
# Installs the front-end clients, the federation routers and Chromium.
set -euo pipefail

fail() { echo "$1" >&2; exit 1; }

command -v npm >/dev/null && node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' \
  || fail "The client tests need Node.js 20 or later, with npm."

for folder in gateway/graphiql examples/federation tests/interop/clients; do
  if ! [ "$folder/node_modules/.package-lock.json" -nt "$folder/package-lock.json" ]; then
    npm ci --prefix "$folder" --ignore-scripts --no-audit --no-fund --loglevel error >/dev/null
  fi
done
npm run --prefix gateway/graphiql --silent vendor

if ! command -v "${CHROMIUM:-chromium}" >/dev/null; then
  [ "$(id -u)" = 0 ] && [ -z "${CHROMIUM:-}" ] && command -v apt-get >/dev/null \
    || fail "The browser tests need Chromium: install it, or set CHROMIUM to its path."
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium >/dev/null
fi
