#!/usr/bin/env bash
# Builds and runs programs outside the checkout, in each way that a user can get Winnow: from an
# installed build through find_package and pkg-config, and from the last commit through FetchContent.
set -euo pipefail

if (($# != 1)) || [[ ! -f $1/CMakeCache.txt ]]; then
  echo "Usage: tools/check_package.sh BUILD_DIRECTORY" >&2
  exit 2
fi
build=$(realpath "$1")
checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
# shellcheck source=tools/support/packages.sh
source "$checkout/tools/support/packages.sh"
install_packages "${BUILD_PACKAGES[@]}" git pkgconf

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cmake --install "$build" --prefix "$scratch/prefix" >/dev/null
library_directory=$(dirname "$(find "$scratch/prefix" -name pkgconfig)")
export LD_LIBRARY_PATH=$library_directory${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

mkdir user
cat >user/store.cc <<'END'
#include <winnow/db.h>

int main(int, char** argv) {
  const auto db = winnow::DB::Open(argv[1]).value();
  const bool stored = db->Put("key", "value").ok() && db->Flush().ok();
  return stored && db->Get("key").value() == "value" && winnow::Verify(argv[1])->ok() ? 0 : 1;
}
END
cat >user/filter.cc <<'END'
#include <winnow/filter.h>

int main() {
  winnow::BloomFilter filter = winnow::BloomFilter::Create(100, 0.001).value();
  filter.Add("present");
  return filter.MayContain("present") && !filter.MayContain("absent") ? 0 : 1;
}
END
cat >user/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.21)
project(user CXX)
if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(winnow GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(winnow)
else()
  find_package(winnow 1.0 REQUIRED)
endif()
add_executable(store store.cc)
target_link_libraries(store PRIVATE winnow::winnow)
add_executable(filter filter.cc)
target_link_libraries(filter PRIVATE winnow::filter)
END

run_programs() {
  "$1/store" "$1/data"
  "$1/filter"
  echo "$1: passed"
}

check_cmake() {
  cmake -S user -B "$@" -G Ninja --log-level=WARNING >"$1.log"
  cmake --build "$1" --parallel "$(nproc)" >"$1.log" || { cat "$1.log" >&2 && return 1; }
  run_programs "$1"
}

check_cmake find_package -DCMAKE_PREFIX_PATH="$scratch/prefix"

mkdir pkg-config
for pair in store:winnow filter:winnow-filter; do
  flags=$(PKG_CONFIG_PATH=$library_directory/pkgconfig pkg-config --cflags --libs "${pair#*:}")
  # shellcheck disable=SC2086  # The flags are separate words.
  "${CXX:-c++}" -std=c++20 "user/${pair%:*}.cc" $flags -o "pkg-config/${pair%:*}"
done
run_programs pkg-config

check_cmake FetchContent -DREPOSITORY="file://$checkout" \
  -DCOMMIT="$(git -C "$checkout" rev-parse HEAD)" \
  -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
