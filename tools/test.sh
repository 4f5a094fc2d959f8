#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests.
set -euo pipefail

usage() {
  cat <<'END'
Usage: tools/test.sh [release|asan|tsan] [CMAKE_OPTION...]

  release  every test (the default)
  asan     all but the slow tests and the crawls, under AddressSanitizer and UBSan
  tsan     the concurrent tests, under ThreadSanitizer

Each builds with assertions, in a folder of its own: build-test, build-asan or
build-tsan. None touches build, which is for installing and measuring.
END
}

preset="test"
case ${1-} in
  release) shift ;;
  asan | tsan) preset=$1 && shift ;;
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
  tsan) selection=(--tests-regex Concurrent) targets=(--target concurrent_tests) settings=() ;;
esac

cmake --preset "$preset" --log-level=WARNING "${settings[@]}" "$@"
cmake --build --preset "$preset" --parallel "$(nproc)" "${targets[@]}"
ctest --preset "$preset" --parallel "$(nproc)" --no-tests=error "${selection[@]}"
