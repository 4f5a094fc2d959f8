#!/usr/bin/env bash
# Builds Winnow, and shows a seen-set at work on real keys, beside a hash set.
set -euo pipefail

usage() {
  cat <<'END'
Usage: tools/quickstart.sh [KEYS_FILE]

Installs any missing Debian packages, and builds Winnow. Gives the keys (one to
a line) to a temporary seen-set in two runs, of which the second remembers the
first. Then times such a set beside a hash set in memory.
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

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cat -- "$keys" >"$work/keys" # It may be a pipe, which can be read only once.

echo
for run in first second; do
  "$root/build/bin/winnow" dedupe "$work/seen" "$work/keys" --format lines -o "$work/$run"
  echo "The $run run found $(wc -l <"$work/$run") new keys."
done

echo
echo "Adding those keys in batches of 1,000, where 60% of the calls repeat an earlier key:"
"$root/build/bin/dbbench" --engine=winnow,hashset --keys_file="$work/first" --value_size=0 \
  --benchmarks=seenset:batch_size=1000 |
  awk '
    /^---/ { name = $2 == "winnow" ? "Winnow, on disk" : "a hash set, in memory" }
    /^seenset/ { nanos = 1000 * $3 }
    /^peak memory/ {
      sub(/;/, "", $5)
      printf "  %-22s %5.0f ns a call, %s %s of memory\n", name, nanos, $4, $5
    }'
