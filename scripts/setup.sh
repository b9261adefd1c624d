#!/bin/sh
# Installs whatever is missing, and nothing else.
#
#   setup.sh python     the virtual environment in .venv
#   setup.sh demo       also Ninja, CMake, a C++ compiler and MLIR
#   setup.sh test       also the tools that the tests run
#   setup.sh venv DIR   only an empty virtual environment, in place of DIR
#
# $PYTHON chooses the interpreter. A .venv that was made with another is made again.
set -eu
cd "$(dirname "$0")/.."

LEVEL=${1:-}
PYTHON=${PYTHON:-}
LLVM=22
case $LEVEL/$# in python/1 | demo/1 | test/1 | venv/2) ;; *)
  echo "usage: $0 python|demo|test|venv DIR" >&2
  exit 2
  ;;
esac

has() { command -v "$1" >/dev/null 2>&1; }

apt_packages='' conda_packages='' brew_packages=''

# added LIST NAME: the list with the name on it once.
added() {
  case "$1 " in *" $2 "*) echo "$1" ;; *) echo "$1${2:+ $2}" ;; esac
}

# want APT CONDA BREW: note something that is missing, under its name in each package manager.
want() {
  apt_packages=$(added "$apt_packages" "$1")
  conda_packages=$(added "$conda_packages" "$2")
  brew_packages=$(added "$brew_packages" "$3")
}

give_up() {
  {
    echo "setup: error: $1. Install what is missing with one of these, then run make again:"
    echo "  sudo apt-get install$apt_packages"
    [ -z "$conda_packages" ] || echo "  conda install -c conda-forge$conda_packages"
    [ -z "$brew_packages" ] || echo "  brew install$brew_packages"
  } >&2
  exit 1
}

install_wanted() {
  [ -n "$apt_packages" ] || return 0
  has apt-get || give_up "there is no apt-get here"
  sudo=''
  if [ "$(id -u)" -ne 0 ]; then
    has sudo || give_up "installing needs root, and there is no sudo here"
    sudo=sudo
  fi
  echo "setup: about to install, with ${sudo:+sudo }apt-get:$apt_packages"
  # One unreachable source fails the update, though the others may be enough.
  $sudo apt-get update -qq || true
  # --no-remove: two versions of libmlir-dev conflict, and the other one may be in use.
  # shellcheck disable=SC2086
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-remove --no-install-recommends $apt_packages ||
    give_up "apt-get failed"
  apt_packages='' conda_packages='' brew_packages=''
}

is_usable() { "$1" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }

# Sets $python to an interpreter that can make a virtual environment.
find_python() {
  if [ -n "$PYTHON" ]; then set -- "$PYTHON"; else set -- python3 python3.14 python3.13 python3.12 python3.11; fi
  for python; do
    if is_usable "$python"; then return 0; fi
  done
  return 1
}

# create_venv DIR
create_venv() {
  if ! find_python; then
    # Debian's packages help only Debian's own Python, which comes without ensurepip.
    case $(command -v "$PYTHON" || echo "$PYTHON") in '' | /usr/bin/python3 | /bin/python3)
      want "python3 python3-venv" "'python>=3.11'" python
      install_wanted
      ;;
    esac
    find_python || {
      echo "setup: error: ${PYTHON:-python3} is not Python 3.11 or later with the venv and ensurepip modules" >&2
      echo "  hint: name another, as in PYTHON=/path/to/python3 make" >&2
      exit 1
    }
  fi
  if [ -e "$1" ] && [ ! -e "$1/pyvenv.cfg" ]; then
    echo "setup: error: $1 is in the way, and is not a virtual environment" >&2
    exit 1
  fi
  echo "setup: creating $1 with $(command -v "$python")"
  "$python" -m venv --clear "$1"
}

installation_of() { "$1" -c 'import os, sys; print(os.path.realpath(sys.base_prefix), sys.version)' 2>/dev/null; }

venv_is_ready() {
  .venv/bin/python -m pip --version >/dev/null 2>&1 &&
    { [ -z "$PYTHON" ] || [ "$(installation_of "$PYTHON")" = "$(installation_of .venv/bin/python)" ]; }
}

set_up_venv() {
  venv_is_ready || create_venv .venv
  # The copy records which dependencies were installed.
  if ! cmp -s pyproject.toml .venv/installed.toml; then
    echo "setup: installing odsbuild and its Python dependencies into .venv"
    .venv/bin/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
    cp pyproject.toml .venv/installed.toml
  fi
}

# Prints the prefix of the MLIR that odsbuild finds, if it is the right version and has its headers and library.
find_mlir() {
  .venv/bin/python - "$LLVM" <<'PYTHON'
import glob, os, subprocess, sys
from odsbuild.backends.mlir import ToolNotFoundError, find_mlir

try:
    mlir = find_mlir()
except ToolNotFoundError:
    sys.exit(1)
version = subprocess.run([mlir.tblgen, "--version"], capture_output=True, text=True).stdout
headers = ("mlir/IR/OpDefinition.h", "llvm/ADT/StringRef.h")
if not (
    f"LLVM version {sys.argv[1]}." in version
    and all(any(os.path.exists(os.path.join(path, header)) for path in mlir.include_dirs) for header in headers)
    and glob.glob(os.path.join(glob.escape(mlir.library_dir), "libMLIR.*"))
):
    sys.exit(1)
print(os.path.dirname(mlir.library_dir))
PYTHON
}

has_llvm_tool() { [ -n "$prefix" ] && [ -x "$prefix/bin/$1" ]; }

want_demo_tools() {
  has ninja || want ninja-build ninja ninja
  has "${CXX:-c++}" || want g++ cxx-compiler llvm@$LLVM
  prefix=$(find_mlir) ||
    want "mlir-$LLVM-tools libmlir-$LLVM-dev llvm-$LLVM-dev" "mlir=$LLVM llvmdev=$LLVM" llvm@$LLVM
  has cmake || want cmake cmake cmake
  # CMake's find_package(MLIR) looks for these, and Debian's MLIR does not bring them along.
  case ${prefix:-/usr/lib/llvm-$LLVM} in /usr/lib/llvm-*)
    if has dpkg-query; then
      for package in libzstd-dev zlib1g-dev libedit-dev libcurl4-openssl-dev; do
        dpkg-query -W -f '${Status}' $package 2>/dev/null | grep -q 'ok installed' || want $package '' ''
      done
    fi
    ;;
  esac
}

want_test_tools() {
  has_llvm_tool FileCheck || want llvm-$LLVM-tools llvm-tools=$LLVM llvm@$LLVM
  has_llvm_tool clang++ || want clang-$LLVM clangxx=$LLVM llvm@$LLVM
  has ld.lld || want lld lld lld
  has g++ || want g++ cxx-compiler gcc
  has dot || want graphviz graphviz graphviz
  has chromium || want chromium '' chromium
  has ps || want procps procps-ng ''
  has redis-server || want redis-server redis-server redis
  for program in ccache sccache distcc gdb git; do
    has $program || want $program $program $program
  done
}

if [ "$LEVEL" = venv ]; then
  create_venv "$2"
  exit
fi
set_up_venv
[ "$LEVEL" != python ] || exit 0
want_demo_tools
[ "$LEVEL" != test ] || want_test_tools
install_wanted
if [ -z "$prefix" ] && ! find_mlir >/dev/null; then
  echo "setup: error: MLIR $LLVM is installed, but odsbuild finds another mlir-tblgen first." >&2
  echo "  hint: export ODSBUILD_TBLGEN=mlir-tblgen-$LLVM" >&2
  exit 1
fi
