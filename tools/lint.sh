#!/usr/bin/env bash
# Checks formatting, the direction of includes, the scripts, each header by itself, and all C and C++
# with clang-tidy. Run tools/test.sh first: clang-tidy reads that build's compile commands.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=tools/support/packages.sh
source tools/support/packages.sh
install_packages "${LINT_PACKAGES[@]}"

# Debian 12 has no ruff. Its minor versions may format differently, so the version is fixed.
ruff_version=0.16
ruff=build-lint/ruff-$ruff_version/bin/ruff
if [[ $(ruff --version 2>/dev/null) == "ruff $ruff_version."* ]]; then
  ruff=ruff
elif [[ ! -x $ruff ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "lint.sh: this needs ruff $ruff_version, or micromamba to install it from conda-forge" >&2
    exit 2
  fi
  micromamba create --yes --quiet --prefix "$PWD/${ruff%/bin/ruff}" \
    --override-channels --channel conda-forge "ruff=$ruff_version"
fi

tracked() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

tracked '*.h' '*.c' '*.cc' | xargs -0 clang-format-14 --dry-run --Werror
tracked '*.sh' .ci/run | xargs -0 shellcheck --external-sources
tracked '*.py' '*.pyi' | xargs -0 "$ruff" format --no-cache --check --quiet
tracked '*.py' '*.pyi' | xargs -0 "$ruff" check --no-cache --quiet
tracked '*.py' '*.pyi' ':!tests' | xargs -0 mypy --strict --cache-dir=build-lint/mypy

tools/support/check_layers.sh

# A header must compile by itself. One that has a source file is that file's first include, so the
# clang preset shows it; these are the others. The tests' headers need their targets' definitions.
python_headers=$("$SYSTEM_PYTHON" -c 'import sysconfig; print(sysconfig.get_path("include"))')
tracked '*.h' ':!tests' | while IFS= read -rd '' header; do
  [[ -f ${header%.h}.cc ]] || printf '%s\0' "$header"
done | xargs -0 -n 1 -P "$(nproc)" clang++-14 -std=c++20 -fsyntax-only -I. -Iinclude \
  -isystem "$python_headers" -x c++-header

# The build joins source files into units, so the library headers are parsed once for each unit.
python3 -c '
import json
entries = json.load(open("build-test/compile_commands.json"))
for unit in sorted({entry["file"] for entry in entries}):
    print(unit, end="\0")' |
  xargs -0 -n 1 -P "$(nproc)" clang-tidy-14 -p build-test --quiet --config-file=.clang-tidy \
    --extra-arg=-w 2> >(grep -v 'warnings generated' >&2)
