#!/usr/bin/env bash
# Installs what is missing, builds the module for Valkey and Redis in build/, and runs it.
set -euo pipefail

usage() {
  cat <<'END'
Usage: tools/valkey/run.sh demo|benchmark|test|matrix|chaos [ARGUMENT...]

  demo       start a cluster on loopback, share a set through it, and stop it
  benchmark  compare SEEN.ADD with SADD and Kvrocks; takes --help
  test       the module's tests in their long form; takes pytest's arguments
  matrix     those tests in their short form on Valkey 9, Redis 7.0 and Redis 8,
             with Debian's redis-py and the newest; needs micromamba
  chaos      a long seeded run of clients on a cluster under faults; takes --help

The server is the program that WINNOW_VALKEY_SERVER names. If that is not set,
it is Valkey 9 from the path, or else from conda-forge if there is micromamba
to install it in build/valkey, or else Debian's redis-server.
END
}

case ${1-} in
  demo | benchmark | test | matrix | chaos) action=$1 && shift ;;
  -h | --help) usage && exit 0 ;;
  *) usage >&2 && exit 2 ;;
esac

[[ ${WINNOW_VALKEY_SERVER-} != */* ]] || WINNOW_VALKEY_SERVER=$(realpath -s "$WINNOW_VALKEY_SERVER")
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
# shellcheck source=tools/support/packages.sh
source tools/support/packages.sh

# from_conda NAME FILE ARGUMENT...: installs packages in build/NAME, unless that has the file.
from_conda() {
  [[ -e build/$1/$2 ]] || { command -v micromamba >/dev/null &&
    micromamba create --yes --quiet --prefix "$PWD/build/$1" \
      --override-channels --channel conda-forge "${@:3}" >&2; }
}

choose_server() {
  if [[ $(valkey-server --version 2>/dev/null) =~ \ v=(9|[1-9][0-9])\. ]]; then
    WINNOW_VALKEY_SERVER=valkey-server
  elif from_conda valkey bin/valkey-server 'valkey-server=9'; then
    WINNOW_VALKEY_SERVER=$PWD/build/valkey/bin/valkey-server
  else
    echo "run.sh: Valkey 9 is not at hand, so the server is redis-server" >&2
    install_packages redis-server
    WINNOW_VALKEY_SERVER=redis-server
  fi
}

run_tests() {
  "$SYSTEM_PYTHON" -m pytest -p no:cacheprovider -ra tests/valkey tests/behaviours \
    -k 'not sets_test.py or server' "$@"
}

run_matrix() {
  if ! { from_conda valkey bin/valkey-server 'valkey-server=9' &&
    from_conda redis bin/redis-server 'redis-server=8' &&
    from_conda redis-py redis --no-deps redis-py; }; then
    echo "run.sh: the matrix needs micromamba, to install servers from conda-forge" >&2
    exit 2
  fi
  local server client failed=()
  for server in "$PWD/build/valkey/bin/valkey-server" /usr/bin/redis-server \
    "$PWD/build/redis/bin/redis-server"; do
    for client in "" "$PWD/build/redis-py"; do
      echo "== $server, with redis-py from ${client:-Debian}"
      WINNOW_VALKEY_SERVER=$server PYTHONPATH=$PYTHONPATH${client:+:$client} run_tests -q "$@" ||
        failed+=("$server with ${client:-Debian}")
    done
  done
  ((${#failed[@]} == 0)) || { printf 'Failed: %s\n' "${failed[@]}" && exit 1; }
}

packages=("${BUILD_PACKAGES[@]}" python3-redis)
targets=(winnow_valkey)
case $action in
  demo | chaos) targets+=(winnow_python) ;;
  benchmark) packages+=(wamerican-insane) ;;
  test | matrix)
    packages+=(python3-pytest python3-numpy python3-scrapy openssl libseccomp2) targets+=(winnow_python)
    [[ $action == test ]] || packages+=(redis-server)
    ;;
esac
install_packages "${packages[@]}" "${PYTHON_PACKAGES[@]}"
build_release_targets "${targets[@]}"
[[ -n ${WINNOW_VALKEY_SERVER-} ]] || choose_server

export WINNOW_VALKEY_SERVER WINNOW_VALKEY_MODULE=$PWD/build/winnow-valkey.so
export PYTHONPATH=$PWD/build/python:$PWD/tools/valkey:$PWD/tests/python PYTHONDONTWRITEBYTECODE=1
if [[ $action == benchmark && -z ${WINNOW_KVROCKS-} ]] && from_conda kvrocks bin/kvrocks kvrocks; then
  export WINNOW_KVROCKS=$PWD/build/kvrocks/bin/kvrocks
fi
case $action in
  test) WINNOW_VALKEY_LONG=1 run_tests "$@" ;;
  matrix) run_matrix "$@" ;;
  *) exec "$SYSTEM_PYTHON" "tools/valkey/$action.py" "$@" ;;
esac
