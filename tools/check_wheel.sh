#!/usr/bin/env bash
# Installs the last commit's Python package in each way that a user can: from a git URL, and from a
# wheel that auditwheel has repaired. Each goes into a fresh environment outside the checkout, and
# runs the README's example there. The wheel is left in build-wheel/.
set -euo pipefail

if (($# != 0)); then
  echo "Usage: tools/check_wheel.sh" >&2
  exit 2
fi
checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
# shellcheck source=tools/support/packages.sh
source "$checkout/tools/support/packages.sh"
install_packages "${BUILD_PACKAGES[@]}" git wamerican-insane

# Debian 12 has neither scikit-build-core nor auditwheel.
tools=$checkout/build-wheel/tools
if [[ ! -x $tools/bin/auditwheel ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "check_wheel.sh: this needs micromamba, to install its tools from conda-forge" >&2
    exit 2
  fi
  micromamba create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge \
    python=3.11 pip scikit-build-core pybind11 auditwheel patchelf
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# ENVIRONMENT
run_example() {
  "$1/bin/python" "$checkout/tests/python/examples.py" "$checkout/README.md"
  echo "$1: passed"
}

# Without build isolation, the environment has to see the build's tools.
"$tools/bin/python" -m venv --system-site-packages from-git
from-git/bin/pip install --quiet --no-index --no-build-isolation --cache-dir "$scratch/cache" \
  "git+file://$checkout@$(git -C "$checkout" rev-parse HEAD)"
run_example from-git

# For a URL that names a commit, pip has kept the wheel that it built.
PATH=$tools/bin:$PATH auditwheel repair --wheel-dir repaired "$(find cache -name 'winnow-*.whl')"
"$tools/bin/python" -m venv from-wheel
from-wheel/bin/pip install --quiet --no-index repaired/*.whl
run_example from-wheel
package=$(echo from-wheel/lib/python*/site-packages/winnow)
[[ -f $package/py.typed && -f $package/_native.pyi ]]
if ldd "$package"/_native*.so | grep -E 'absl|snappy|lz4|zstd|sodium|uriparser|utf8proc' |
  grep -vF /winnow.libs/; then
  echo "check_wheel.sh: the wheel needs those libraries from outside it" >&2
  exit 1
fi
cp repaired/*.whl "$checkout/build-wheel"
