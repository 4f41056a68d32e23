#!/usr/bin/env bash
# Provides a cache server for the tests and the soak: Valkey if it can be had, else Redis.
set -euo pipefail

prefix=.tools/valkey
if [ -x "$prefix/bin/valkey-server" ] || command -v valkey-server >/dev/null; then
    exit 0
fi
if command -v micromamba >/dev/null &&
    micromamba create --quiet --yes --prefix "$PWD/$prefix" --channel conda-forge valkey-server; then
    exit 0
fi
if command -v redis-server >/dev/null; then
    exit 0
fi
if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends redis-server >/dev/null
    exit 0
fi
echo "valkey-server or redis-server is needed. Install one (sudo apt-get install redis-server," \
    "brew install valkey), or put micromamba on the PATH." >&2
exit 1
