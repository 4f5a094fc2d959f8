#!/usr/bin/env bash
# LIBRARY HEADER: the library has its soname, and exports the header's functions and nothing else.
set -euo pipefail

[[ $(LC_ALL=C readelf --dynamic "$1") == *"soname: [libwinnow.so.1]"* ]]
diff <(nm --dynamic --defined-only "$1" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort) \
  <(sed -nE 's/^[a-z][^(]* (winnow_[a-z_]+)\(.*/\1/p' "$2" | sort)
