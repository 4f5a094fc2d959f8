#!/usr/bin/env bash
# Races Winnow against RocksDB, LevelDB and LMDB on the standard workload. See --help.
set -euo pipefail

if ! command -v python3 >/dev/null; then
  echo "race.sh: this needs Python 3.9 or later (Debian: apt-get install python3)" >&2
  exit 2
fi
# The python3 on the path may be a private one that does not see the system's packages.
python=python3
has_matplotlib='import importlib.util, sys; sys.exit(not importlib.util.find_spec("matplotlib"))'
if ! python3 -c "$has_matplotlib" && /usr/bin/python3 -c "$has_matplotlib" 2>/dev/null; then
  python=/usr/bin/python3
fi
exec "$python" -B "$(dirname "${BASH_SOURCE[0]}")/benchmarks/race/main.py" "$@"
