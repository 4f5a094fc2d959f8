#!/usr/bin/env bash
# Builds the Python package in build/, and times its SeenSet against other sets. See --help.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=tools/support/packages.sh
source tools/support/packages.sh
install_packages "${BUILD_PACKAGES[@]}" "${PYTHON_PACKAGES[@]}" python3-plyvel

# A folder that is configured already keeps its settings.
settings=(-DWINNOW_ASSERTIONS=OFF -DWINNOW_BUILD_PYTHON=ON -DPython_EXECUTABLE="$SYSTEM_PYTHON")
[[ -f build/CMakeCache.txt ]] || settings+=(--preset release -DBUILD_TESTING=OFF)
cmake -S . -B build "${settings[@]}" --log-level=WARNING >/dev/null
cmake --build build --parallel "$(nproc)" --target winnow_python >&2
PYTHONPATH=build/python exec "$SYSTEM_PYTHON" -B tools/benchmarks/seen_set.py "$@"
