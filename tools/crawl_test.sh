#!/usr/bin/env bash
# Runs the tests of whole crawls in their long form: 100 kills, and four crawlers on a cluster. They
# run on Debian's Scrapy, and then on conda-forge's newest. It needs micromamba, and takes pytest's
# arguments.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=tools/support/packages.sh
source tools/support/packages.sh
install_packages "${BUILD_PACKAGES[@]}" "${PYTHON_PACKAGES[@]}" \
  python3-pytest python3-scrapy python3-redis
build_release_targets winnow_python winnow_valkey

# The same version of Python, so that it can load the same extension.
version=$("$SYSTEM_PYTHON" -c 'import sysconfig; print(sysconfig.get_python_version())')
[[ -x build/scrapy/bin/python ]] ||
  micromamba create --yes --quiet --prefix "$PWD/build/scrapy" --override-channels \
    --channel conda-forge "python=$version" scrapy pytest redis-py 'valkey-server=9'

export WINNOW_VALKEY_SERVER=${WINNOW_VALKEY_SERVER:-$PWD/build/scrapy/bin/valkey-server}
export WINNOW_VALKEY_MODULE=$PWD/build/winnow-valkey.so WINNOW_CRAWL_LONG=1
export PYTHONPATH=$PWD/build/python:$PWD/tools/valkey:$PWD/tests/python PYTHONDONTWRITEBYTECODE=1
for python in "$SYSTEM_PYTHON" build/scrapy/bin/python; do
  "$python" -c 'import scrapy; print("== Scrapy", scrapy.__version__)'
  "$python" -m pytest -p no:cacheprovider tests/python/scrapy*_test.py tests/valkey/crawl_test.py "$@"
done
