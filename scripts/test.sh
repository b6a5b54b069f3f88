#!/usr/bin/env bash
# Set up .venv if need be, then run the linters and the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
[ -x .venv/bin/python ] || python3 -m venv .venv
.venv/bin/python -m pip install --quiet --no-compile --editable ".[dev]"
export PATH="$PWD/.venv/bin:$PATH" OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

ruff check .
ruff format --check .
lint-imports
mypy &
types=$!
pytest --quiet --numprocesses 2 --dist loadfile "$@"
wait "$types"
