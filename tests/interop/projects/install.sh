#!/usr/bin/env bash
# Installs Poetry, PDM and Pipenv in an environment of their own.
set -euo pipefail

bash tests/interop/install_environment.sh projects
