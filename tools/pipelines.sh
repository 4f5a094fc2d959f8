#!/usr/bin/env bash
# Tests and times the Python package with the libraries of data pipelines, which Debian lacks.
set -euo pipefail

usage() {
  cat <<'END'
Usage: tools/pipelines.sh test|arrays|near [ARGUMENT...]

  test    gives a set the columns of pyarrow, Polars, pandas and DuckDB
  arrays  times an Arrow column against C++ and a built-in set; see its --help
  near    measures NearSet's accuracy, and times it against datasketch; likewise

It needs micromamba, to install those libraries from conda-forge in build/.
END
}

packages=()
case ${1-} in
  test) program=(-m pytest -p no:cacheprovider tests/python/{arrays_test,arrow_libraries}.py) ;;
  arrays) program=(tools/benchmarks/arrays.py) ;;
  near)
    program=(tools/benchmarks/near_set.py)
    packages=(linux-doc-6.1 dict-gcide debian-reference-zh-cn)
    ;;
  -h | --help) usage && exit 0 ;;
  *) usage >&2 && exit 2 ;;
esac

cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=tools/support/packages.sh
source tools/support/packages.sh
install_packages "${BUILD_PACKAGES[@]}" "${PYTHON_PACKAGES[@]}" "${packages[@]}"
build_release_targets winnow_python add_lines

# The same version of Python, so that it can load the same extension.
version=$("$SYSTEM_PYTHON" -c 'import sysconfig; print(sysconfig.get_python_version())')
[[ -x build/pipelines/bin/python ]] ||
  micromamba create --yes --quiet --prefix "$PWD/build/pipelines" --override-channels \
    --channel conda-forge "python=$version" pytest numpy pyarrow polars pandas python-duckdb \
    datasketch

PYTHONPATH=$PWD/build/python exec build/pipelines/bin/python -B "${program[@]}" "${@:2}"
