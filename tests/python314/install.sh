#!/usr/bin/env bash
# Installs Wheelgraph and its tests on Python 3.14, in an environment of its own.
set -euo pipefail

tools=.tools/python314
conda=.tools/conda-python314
inputs=(pyproject.toml requirements.txt requirements-build.txt requirements-dev.txt)

if cat "${inputs[@]}" | cmp -s - "$tools/installed.txt"; then
  exit 0
fi

# uv looks on the PATH and among its own Pythons, and downloads one if there is none.
python=3.14
if ! .venv/bin/uv python find --no-project 3.14 &>/dev/null && command -v micromamba >/dev/null; then
  python=$conda/bin/python3.14
  [ -x "$python" ] ||
    micromamba create --quiet --yes --prefix "$PWD/$conda" --channel conda-forge 'python>=3.14.5,<3.15'
fi
.venv/bin/uv venv --quiet --clear --no-project --python "$python" "$tools"

install=(.venv/bin/uv pip install --quiet --compile-bytecode --python "$tools/bin/python")
"${install[@]}" --require-hashes -r requirements.txt -r requirements-build.txt -r requirements-dev.txt
"${install[@]}" --no-deps --no-build-isolation --editable .
cat "${inputs[@]}" > "$tools/installed.txt"
