#!/usr/bin/env bash
# Times `winnow load` against LevelDB's Put on rows in random order, and shows load's peak memory
# at a tenth of the rows and at all of them. It needs GNU time, and 3 GB in $TMPDIR.
#
#   tools/load_benchmark.sh [BIN_DIR [ROWS]]     The defaults are build/bin and 10000000.
set -euo pipefail
export LC_ALL=C

bin=${1:-build/bin}
rows=${2:-10000000}
buffer_mib=64
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Keys are 16 digits. A value is 50 random characters twice over, which Snappy halves.
make_rows() {
  shuf -i "0-$(($1 - 1))" | awk 'BEGIN {
    for (i = 0; i < 20000; i++) {
      half = ""
      while (length(half) < 50) half = half sprintf("%c", 40 + int(rand() * 52))
      values[i] = half half
    }
  }
  { printf "%016d\t%s\n", 2 * $1, values[int(rand() * 20000)] }'
}

# Prints the first number that the JSON on standard input has for the field $1.
field() {
  grep -o "\"$1\": *[0-9.e+-]*" | awk -F: 'NR == 1 { print $2 + 0 }'
}

# Loads $1 rows into a new store, prints a line of the table, and sets load_seconds. The time is the
# whole command's: checking the file, loading it, and waiting for compaction to settle.
measure_load() {
  make_rows "$1" >"$work/rows.tsv"
  sync "$work/rows.tsv"
  command time -f '%e %M' -o "$work/usage" \
    "$bin/winnow" load "$work/store" "$work/rows.tsv" --write-buffer "${buffer_mib}MiB" >/dev/null
  local peak_kib stats
  read -r load_seconds peak_kib <"$work/usage"
  stats=$("$bin/winnow" stats "$work/store" --json)
  if (($(field table_keys <<<"$stats") != $1)); then
    echo "the store does not hold $1 keys" >&2
    exit 1
  fi
  awk -v rows="$1" -v seconds="$load_seconds" -v peak="$peak_kib" -v buffers="$buffer_mib" \
    -v filters="$(field filter_memory_bytes <<<"$stats")" \
    -v indexes="$(field index_memory_bytes <<<"$stats")" \
    'BEGIN { printf "%-12s %9d %8.2f %9.1f %8d %8.1f %8.1f\n", "winnow load", rows, seconds,
             peak / 2^10, buffers, filters / 2^20, indexes / 2^20 }'
  rm -r "$work/store" "$work/rows.tsv"
}

printf '%-12s %9s %8s %9s %8s %8s %8s\n' '' rows seconds 'peak MiB' buffers filters indexes
measure_load $((rows / 10))
measure_load "$rows"

leveldb_seconds=$("$bin/dbbench" --engine=leveldb --benchmarks=filluniquerandom --num="$rows" \
  --write_buffer_size="${buffer_mib}MiB" --cache_size=256MiB --db="$work/leveldb" --json |
  field seconds)
awk -v rows="$rows" -v theirs="$leveldb_seconds" -v ours="$load_seconds" 'BEGIN {
  printf "%-12s %9d %8.2f\n\n", "LevelDB Put", rows, theirs
  printf "winnow load is %.2f times as fast\n", theirs / ours
}'
