#!/usr/bin/env bash
# Installs pandas in an environment of its own.
set -euo pipefail

bash tests/interop/install_environment.sh pandas
