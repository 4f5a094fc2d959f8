#!/usr/bin/env bash
# Checks that includes point one way: among the top-level folders, and among the rooms of db/.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

# In both lists, a folder may include only itself and those before it.
layers=(include util filter table db collections bindings tools tests)
rooms=(format base values merge memtable tree log read compaction load write recovery sharing backup)

status=0
complain() {
  echo "check_layers.sh: $*" >&2
  status=1
}

# FOLDER PATTERN REASON: no file under FOLDER may include a path that starts with PATTERN.
forbid() {
  if grep -rnE --include='*.h' --include='*.cc' "^\s*#\s*include\s*[\"<]($2)" "$1" >&2; then
    complain "$3"
  fi
}

any_of() {
  local IFS='|'
  echo "($*)"
}

for i in "${!layers[@]}"; do
  forbid "${layers[i]}" '[^">]*\.\./' "includes must name a path from the top of the checkout"
  later=("${layers[@]:i+1}")
  ((${#later[@]} == 0)) ||
    forbid "${layers[i]}" "$(any_of "${later[@]}")/" "${layers[i]}/ includes from a layer above it"
done

forbid bindings '(util|filter|table|db|collections)/' "bindings/ may use only the public API"

for folder in db/*/; do
  [[ ! -d $folder || " ${rooms[*]} " == *" $(basename "$folder") "* ]] ||
    complain "$folder is not a known room; give it a place in this script's list"
done

for i in "${!rooms[@]}"; do
  room=db/${rooms[i]}
  [[ -d $room ]] || continue
  later=("${rooms[@]:i+1}")
  forbid "$room" 'db/[^/]*[">]' "$room/ includes a file at the top of db/"
  ((${#later[@]} == 0)) ||
    forbid "$room" "db/$(any_of "${later[@]}")/" "$room/ includes from a later room"
done
[[ ! -d db/compaction ]] || forbid db/compaction db/read/ "db/compaction/ includes from db/read/"

exit "$status"
