#!/usr/bin/env bash
# Installs kubernetes-validate, which carries the API's schemas, in an environment of its own.
set -euo pipefail

bash tests/interop/install_environment.sh kubernetes
