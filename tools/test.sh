#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests.
set -euo pipefail

usage() {
  cat <<'END'
Usage: tools/test.sh [release|asan|asan-engine|tsan] [CMAKE_OPTION...]

  release      every test (the default)
  asan         all but the slow tests and the crawls, under AddressSanitizer and UBSan
  asan-engine  of those, the tests of the C++ and C libraries, without the longest
  tsan         the concurrent tests, under ThreadSanitizer

Each builds with assertions, in a folder of its own, such as build-test or
build-asan. None touches build, which is for installing and measuring.
END
}

preset="test"
case ${1-} in
  release) shift ;;
  asan | asan-engine | tsan) preset=$1 && shift ;;
  -h | --help) usage && exit 0 ;;
  -D* | '') ;;
  *) usage >&2 && exit 2 ;;
esac

cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=tools/support/packages.sh
source tools/support/packages.sh
install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"

selection=()
targets=()
settings=(-DWINNOW_BUILD_PYTHON=ON -DPython_EXECUTABLE="$SYSTEM_PYTHON")
case $preset in
  asan) selection=(--exclude-regex 'Slow|scrapy_test|crawl_test') ;;
  asan-engine)
    longest='Upgrade.Survives|OutOfMemory.InACompaction|DeadBytes|Growth|FilledDisk'
    selection=(--exclude-regex "Slow|$longest") settings=()
    ;;
  tsan) selection=(--tests-regex Concurrent) targets=(--target concurrent_tests) settings=() ;;
esac

cmake --preset "$preset" --log-level=WARNING "${settings[@]}" "$@"
cmake --build --preset "$preset" --parallel "$(nproc)" "${targets[@]}"
ctest --preset "$preset" --parallel "$(nproc)" --no-tests=error "${selection[@]}"
