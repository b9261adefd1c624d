# shellcheck shell=bash
# Installing from conda-forge, for the scripts beside this file.

require_micromamba() {
  command -v micromamba >/dev/null && return
  echo "ci: error: micromamba is not on PATH, and Bazel and the other versions of MLIR and Python come from conda-forge" >&2
  echo "  hint: install micromamba; or run 'make lint test', which needs none" >&2
  exit 1
}

# conda_create PREFIX PACKAGE: a new environment, in place of whatever an earlier run left there.
conda_create() {
  require_micromamba
  echo "ci: installing $2 from conda-forge"
  rm -rf "$1"
  micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "$2"
}
