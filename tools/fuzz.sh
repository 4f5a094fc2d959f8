#!/usr/bin/env bash
# Installs what is missing, builds the libFuzzer targets, and runs them under ASan and UBSan.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

all=(rows_fuzzer chunk_fuzzer)
for source in tests/fuzz/fuzz_*.cc; do all+=("$(basename "$source" .cc)"); done

usage() {
  cat <<END
Usage: tools/fuzz.sh [--unoptimised] [SECONDS] [TARGET...]

Runs each target for SECONDS (default 300). Inputs that reach new code are kept in
build-fuzz/corpus, and one that fails in build-fuzz/failures. With --unoptimised
the targets build sooner and run slower, which suits a run of a few seconds.

Targets: ${all[*]}
END
}

# The flags of this build type come after the preset's own.
level=
[[ ${1-} != --unoptimised ]] || { level=-O0 && shift; }
seconds=300
case ${1-} in
  -h | --help) usage && exit 0 ;;
  [1-9]*) seconds=$1 && shift ;;
esac
[[ $seconds =~ ^[0-9]+$ ]] || { usage >&2 && exit 2; }
targets=("$@")
((${#targets[@]})) || targets=("${all[@]}")
for target in "${targets[@]}"; do
  [[ " ${all[*]} " == *" $target "* ]] && continue
  echo "fuzz.sh: there is no target $target" >&2 && usage >&2 && exit 2
done

# shellcheck source=tools/support/packages.sh
source tools/support/packages.sh
install_packages "${BUILD_PACKAGES[@]}" "${FUZZ_PACKAGES[@]}"

cmake --preset fuzz --log-level=WARNING -DCMAKE_CXX_FLAGS_SANITIZE="$level"
cmake --build build-fuzz --parallel "$(nproc)" --target "${targets[@]}"
for target in "${targets[@]}"; do
  echo "=== $target"
  mkdir -p "build-fuzz/corpus/$target" build-fuzz/failures
  extra=()
  [[ $target != rows_fuzzer ]] || extra=(-max_len=512 tests/winnow/seeds)
  # Inputs are a few KiB, so a large allocation can only come from a length that was trusted.
  "build-fuzz/bin/$target" -max_total_time="$seconds" -malloc_limit_mb=64 -timeout=30 \
    -artifact_prefix="build-fuzz/failures/$target-" "build-fuzz/corpus/$target" "${extra[@]}"
done
