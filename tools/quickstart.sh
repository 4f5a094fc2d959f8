#!/usr/bin/env bash
# Builds Winnow, loads real keys, and shows how many disk reads its filters save.
set -euo pipefail

usage() {
  cat <<'END'
Usage: tools/quickstart.sh [KEYS_FILE]

Installs any missing Debian packages, builds Winnow, loads the keys (one to a
line) into a temporary store, and looks up each of them and as many absent ones.
Without a file it uses the word list of Debian's wamerican-insane.
END
}

case ${1-} in
  -h | --help) usage && exit 0 ;;
  -*) usage >&2 && exit 2 ;;
esac
(($# <= 1)) || { usage >&2 && exit 2; }

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=tools/support/packages.sh
source "$root/tools/support/packages.sh"

if (($# == 0)); then
  keys=/usr/share/dict/american-english-insane
  install_packages "${BUILD_PACKAGES[@]}" wamerican-insane
elif [[ -r $1 && ! -d $1 ]]; then
  keys=$1
  install_packages "${BUILD_PACKAGES[@]}"
else
  echo "quickstart.sh: $1 is not a file that can be read" >&2
  exit 2
fi

echo "Building in $root/build"
# A folder that is configured already keeps its settings, but looks again for missing libraries.
settings=(-DWINNOW_ASSERTIONS=OFF)
[[ -f $root/build/CMakeCache.txt ]] || settings+=(--preset release -DBUILD_TESTING=OFF)
cmake -S "$root" -B "$root/build" "${settings[@]}" --log-level=WARNING >/dev/null
cmake --build "$root/build" --parallel "$(nproc)" --target dbbench sstdump winnow_cli

# A small write buffer gives even a short list a tree of several runs.
echo
results=$(mktemp)
trap 'rm -f "$results"' EXIT
"$root/build/bin/dbbench" --keys_file="$keys" --write_buffer_size=4MiB --distribution=shuffled \
  --benchmarks=filluniquerandom,flush,stats,readrandom,readmissing | tee "$results"

echo
awk '
  /^readrandom/ { present = substr($(NF - 3), 2); keys = $(NF - 1) }
  /^readmissing/ { absent = substr($(NF - 3), 2) }
  /false reads/ { false_reads = $4; saved = $10 }
  END {
    printf "Winnow found %d of the %d keys, and %d of as many absent ones.\n", present, keys, absent
    printf "Without filters, 1,000 absent keys would have cost %.0f block reads.\n",
           saved + false_reads
    if (saved > 0) {
      printf "With them they cost %.1f: the filters saved %.2f%%.\n", false_reads,
             100 * saved / (saved + false_reads)
    }
  }' "$results"
