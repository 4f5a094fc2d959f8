# shellcheck shell=bash
# The Debian packages that Winnow needs, and a way to install them. Other scripts source this file:
#
#   source tools/packages.sh
#   install_packages "${BUILD_PACKAGES[@]}" wamerican-insane

# Enough to build the libraries and the tools.
# shellcheck disable=SC2034  # Used by the scripts that source this one.
BUILD_PACKAGES=(
  g++ cmake ninja-build
  libabsl-dev libsnappy-dev liblz4-dev libzstd-dev libxxhash-dev
  libcli11-dev
)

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
  "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}"
}
