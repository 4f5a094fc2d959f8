#!/usr/bin/env bash
# Builds the Python package in build/, and times its Frontier against queues in SQLite. See --help.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=tools/support/packages.sh
source tools/support/packages.sh
install_packages "${BUILD_PACKAGES[@]}" "${PYTHON_PACKAGES[@]}"

build_release_targets winnow_python
PYTHONPATH=build/python exec "$SYSTEM_PYTHON" -B tools/benchmarks/frontier.py "$@"
