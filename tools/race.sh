#!/usr/bin/env bash
# Races Winnow against RocksDB, LevelDB and LMDB on the standard workload. See --help.
set -euo pipefail

if ! command -v python3 >/dev/null; then
  echo "race.sh: this needs Python 3.9 or later (Debian: apt-get install python3)" >&2
  exit 2
fi
exec python3 -B "$(dirname "${BASH_SOURCE[0]}")/benchmarks/race/main.py" "$@"
