# shellcheck shell=bash
# The Debian packages that Winnow needs, and ways to install them and to build. Other scripts source
# this file:
#
#   source tools/support/packages.sh
#   install_packages "${BUILD_PACKAGES[@]}" wamerican-insane

# Enough to build the libraries and the tools.
# shellcheck disable=SC2034  # Used by the scripts that source this one.
BUILD_PACKAGES=(
  g++ cmake make ninja-build
  libabsl-dev libsnappy-dev liblz4-dev libzstd-dev libxxhash-dev
  libsodium-dev liburiparser-dev libutf8proc-dev
  libcli11-dev libsimdjson-dev nlohmann-json3-dev libicu-dev libarchive-dev zlib1g-dev
  libleveldb-dev libisal-dev
)

# What the Python extension needs besides.
# shellcheck disable=SC2034
PYTHON_PACKAGES=(python3-dev pybind11-dev)

# The Python that sees those packages. The python3 on the path may be a private one that does not.
SYSTEM_PYTHON=/usr/bin/python3
# shellcheck disable=SC2034
command -v apt-get >/dev/null || SYSTEM_PYTHON=$(command -v python3 || true)

# What the tests need besides.
# shellcheck disable=SC2034
TEST_PACKAGES=(
  ccache libgtest-dev libgmock-dev libbenchmark-dev libbloom-dev liblmdb-dev libsqlite3-dev
  python3 python3-matplotlib rocksdb-tools wamerican-insane
  "${PYTHON_PACKAGES[@]}" python3-pytest python3-numpy python3-scrapy pkgconf valgrind
  zstd lz4 strace zsh man-db redis-server python3-redis openssl libseccomp2 gunicorn
)

# What the linters and the fuzzers need besides.
# shellcheck disable=SC2034
LINT_PACKAGES=(git python3 clang-14 clang-format-14 clang-tidy-14 shellcheck mypy)
# shellcheck disable=SC2034
FUZZ_PACKAGES=(clang-14 libclang-rt-14-dev libgtest-dev libgmock-dev)

# Runs an apt-get command, and tries it again for as long as another program holds one of apt's
# locks. apt's own DPkg::Lock::Timeout covers only dpkg's lock, and not those of the package lists
# and the downloads.
retry_while_apt_is_locked() {
  local errors status holder announced=
  while true; do
    status=0
    { errors=$("$@" 2>&1 >&3) || status=$?; } 3>&1
    if ((status == 0)) || ! holder=$(grep -m 1 '^E: Could not get lock' <<<"$errors"); then
      [[ -z $errors ]] || echo "$errors" >&2
      return "$status"
    fi
    [[ $holder == "$announced" ]] || echo "Waiting for apt: ${holder#E: }" >&2
    announced=$holder
    sleep 2
  done
}

# Installs those of the named packages that are missing, and says so first. Uses sudo unless root.
# Without apt it only names them, since they may well be installed in another way.
install_packages() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This system has no apt; going on as if it had its own versions of: $*" >&2
    return 0
  fi

  local package status missing=() as_root=()
  for package in "$@"; do
    # One status for each architecture that dpkg knows the package in.
    status=$(dpkg-query --show --showformat=' ${db:Status-Status}' "$package" 2>/dev/null || true)
    [[ $status == *" installed"* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing, and there is no sudo. As root, run:" >&2
      echo "  apt-get install ${missing[*]}" >&2
      return 2
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  # LC_ALL keeps apt's messages in the language that the retry looks for.
  local apt=("${as_root[@]}" env LC_ALL=C DEBIAN_FRONTEND=noninteractive apt-get -qq)
  retry_while_apt_is_locked "${apt[@]}" update &&
    retry_while_apt_is_locked "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# Builds these targets in build/, with the Python package configured. Call it at the top of the
# checkout. A folder that is configured already keeps its other settings.
build_release_targets() {
  local settings=(-DWINNOW_ASSERTIONS=OFF -DWINNOW_BUILD_PYTHON=ON)
  [[ -f build/CMakeCache.txt ]] || settings+=(--preset release -DBUILD_TESTING=OFF)
  cmake -S . -B build "${settings[@]}" -DPython_EXECUTABLE="$SYSTEM_PYTHON" --log-level=WARNING \
    >/dev/null && cmake --build build --parallel "$(nproc)" --target "$@" >&2
}
