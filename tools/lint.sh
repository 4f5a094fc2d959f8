#!/usr/bin/env bash
# Checks formatting, the direction of includes, the scripts, and all C++ with clang-tidy.
# Run tools/test.sh first: clang-tidy reads that build's compile commands.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=tools/support/packages.sh
source tools/support/packages.sh
install_packages git python3 clang-format-14 clang-tidy-14 shellcheck mypy

tracked() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

tracked '*.h' '*.cc' | xargs -0 clang-format-14 --dry-run --Werror
tracked '*.sh' .ci/run | xargs -0 shellcheck --external-sources
tracked 'tools/*.py' | xargs -0 mypy --strict --cache-dir=build/mypy

# Each folder may include only from those after it.
layers=(tests tools db table filter util include)
for ((i = 1; i < ${#layers[@]}; i++)); do
  above=$(IFS='|' && echo "${layers[*]:0:i}")
  if grep -rnE "#include \"($above)/" "${layers[i]}"; then
    echo "lint.sh: these includes point upward" >&2
    exit 1
  fi
done

# The build joins source files into units, so the library headers are parsed once for each unit.
python3 -c '
import json
for unit in sorted({entry["file"] for entry in json.load(open("build/compile_commands.json"))}):
    print(unit, end="\0")' |
  xargs -0 -n 1 -P "$(nproc)" clang-tidy-14 -p build --quiet --config-file=.clang-tidy \
    --extra-arg=-w 2> >(grep -v 'warnings generated' >&2)
