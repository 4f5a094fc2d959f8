#!/usr/bin/env bash
# Builds and runs programs outside the checkout, in each way that a user can get Winnow: from an
# installed build through find_package and pkg-config, and from the last commit through FetchContent.
# It also checks what happens when a dependency is missing or too old.
set -euo pipefail

if (($# != 1)) || [[ ! -f $1/CMakeCache.txt ]]; then
  echo "Usage: tools/check_package.sh BUILD_DIRECTORY" >&2
  exit 2
fi
build=$(realpath "$1")
checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
# shellcheck source=tools/support/packages.sh
source "$checkout/tools/support/packages.sh"
install_packages "${BUILD_PACKAGES[@]}" git pkgconf valgrind

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cmake --install "$build" --prefix "$scratch/prefix" >/dev/null
library_directory=$(dirname "$(find "$scratch/prefix" -name pkgconfig)")
export LD_LIBRARY_PATH=$library_directory${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

mkdir user
cat >user/use_winnow.cc <<'END'
#include <winnow/db.h>

int main(int, char** argv) {
  const auto db = winnow::DB::Open(argv[1]).value();
  const bool stored = db->Put("key", "value").ok() && db->Flush().ok();
  return stored && db->Get("key").value() == "value" && winnow::Verify(argv[1])->ok() ? 0 : 1;
}
END
cat >user/use_filter.cc <<'END'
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
  find_package(winnow 3.0 ${FIND})
  if(NOT winnow_FOUND)
    message(STATUS "Going on without Winnow")
    return()
  endif()
endif()
foreach(library IN ITEMS winnow filter)
  if(TARGET winnow::${library})
    add_executable(use_${library} use_${library}.cc)
    target_link_libraries(use_${library} PRIVATE winnow::${library})
  endif()
endforeach()
END

mkdir c-user
cp "$checkout"/tests/c/{check.h,store_test.c} c-user
cat >c-user/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.21)
project(c_user C)
find_package(winnow 3.0 REQUIRED COMPONENTS c)
add_executable(use_c store_test.c)
target_link_libraries(use_c PRIVATE winnow::c)
END

installed=(-S user -DCMAKE_PREFIX_PATH="$scratch/prefix")
fetched=(-S user -DREPOSITORY="file://$checkout" -DCOMMIT="$(git -C "$checkout" rev-parse HEAD)"
  -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0)

# Stands for a machine that lacks the codecs: no library is found, and their headers do not compile.
mkdir no-codecs
for codec in snappy lz4 zstd utf8proc; do echo "#error $codec is missing" >"no-codecs/$codec.h"; done
no_codecs=(-DCMAKE_FIND_ROOT_PATH="$scratch/no-codecs" -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY
  -DCMAKE_CXX_FLAGS="-I$scratch/no-codecs")

# Each check has a name, which is also that of its build folder and of its log.
fail() {
  cat "$1.log" >&2
  echo "check_package.sh: $1: $2" >&2
  exit 1
}

# NAME LIBRARIES: runs the program that uses each of the libraries.
run_programs() {
  local library
  for library in $2; do
    if [[ $library == c ]]; then
      (cd "$1" && "$checkout/tests/c/valgrind.sh" ./use_c)
    else
      "$1/use_$library" "$1/data"
    fi || fail "$1" "use_$library failed"
  done
  echo "$1: passed"
}

# NAME LIBRARIES CMAKE_OPTION...
expect_working_programs() {
  cmake -G Ninja -B "$1" "${@:3}" &>"$1.log" || fail "$1" "it does not configure"
  cmake --build "$1" --parallel "$(nproc)" &>"$1.log" || fail "$1" "it does not build"
  run_programs "$1" "$2"
}

# NAME EXIT_CODE TEXT CMAKE_OPTION...
expect_configure() {
  local status=0
  cmake -G Ninja -B "$1" "${@:4}" &>"$1.log" || status=$?
  ((status == $2)) || fail "$1" "cmake exited with $status, not $2"
  # CMake wraps its messages.
  [[ $(tr -s ' \n' ' ' <"$1.log") == *"$3"* ]] || fail "$1" "cmake did not say '$3'"
  echo "$1: passed"
}

# NAME LIBRARY PACKAGE
expect_working_pkg_config() {
  local flags
  flags=$(PKG_CONFIG_PATH=$library_directory/pkgconfig pkg-config --cflags --libs "$3")
  mkdir "$1"
  echo "$flags" >"$1.log"
  [[ $2 != filter || ! $flags =~ -l(snappy|lz4|zstd|sodium|uriparser|utf8proc) ]] || fail "$1" "it links a codec"
  local compile=("${CXX:-c++}" -std=c++20 -Ino-codecs "user/use_$2.cc")
  [[ $2 != c ]] || compile=("${CC:-cc}" -std=c99 -pedantic-errors c-user/store_test.c)
  # shellcheck disable=SC2086  # The flags are separate words.
  "${compile[@]}" $flags -o "$1/use_$2"
  run_programs "$1" "$2"
}

expect_working_programs find_package "winnow filter" "${installed[@]}" -DFIND=REQUIRED
expect_working_programs find_package-filter-without-codecs filter \
  "${installed[@]}" "${no_codecs[@]}" "-DFIND=REQUIRED;COMPONENTS;filter"
expect_configure find_package-quiet-without-codecs 0 "Going on without Winnow" \
  "${installed[@]}" "${no_codecs[@]}" -DFIND=QUIET
expect_configure find_package-quiet-without-abseil 0 "Going on without Winnow" \
  "${installed[@]}" -DCMAKE_DISABLE_FIND_PACKAGE_absl=ON -DFIND=QUIET
expect_configure find_package-required-without-codecs 1 "not found: snappy, lz4, zstd" \
  "${installed[@]}" "${no_codecs[@]}" -DFIND=REQUIRED
expect_configure find_package-unknown-component 1 "There is no component" \
  "${installed[@]}" "-DFIND=REQUIRED;COMPONENTS;filtre"

expect_working_pkg_config pkg-config winnow winnow
expect_working_pkg_config pkg-config-filter filter winnow-filter

expect_working_programs find_package-c-without-abseil c \
  -S c-user -DCMAKE_PREFIX_PATH="$scratch/prefix" -DCMAKE_DISABLE_FIND_PACKAGE_absl=ON
expect_working_pkg_config pkg-config-c c winnow-c
# Both link with -lwinnow, and a C++ program must not come to need the C library for that.
[[ $(readelf --dynamic pkg-config/use_winnow) != *"[libwinnow.so.1]"* ]] ||
  fail pkg-config "it links the C library"

expect_working_programs FetchContent "winnow filter" "${fetched[@]}"
expect_working_programs FetchContent-filter-without-codecs filter "${fetched[@]}" "${no_codecs[@]}"

expect_configure checkout-without-test-libraries 0 "Build files have been written" -S "$checkout" \
  -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON -DCMAKE_DISABLE_FIND_PACKAGE_benchmark=ON
expect_configure checkout-without-codecs 1 "-DWINNOW_BUILD_STORE=OFF" \
  -S "$checkout" "${no_codecs[@]}"
expect_configure checkout-filter-without-codecs 0 "Build files have been written" \
  -S "$checkout" "${no_codecs[@]}" -DWINNOW_BUILD_STORE=OFF

mkdir old-xxhash
printf '#define XXH_VERSION_%s\n' 'MAJOR 0' 'MINOR 7' 'RELEASE 4' >old-xxhash/xxhash.h
expect_configure checkout-with-old-xxhash 1 "needs xxHash 0.8.0 or later" \
  -S "$checkout" -DXXHASH_INCLUDE_DIR="$scratch/old-xxhash"
