#!/bin/sh
# Builds and runs the sample, then shows on a scratch copy what edits regenerate and recompile.
set -eu
cd "$(dirname "$0")/../sample_project"

heading() { printf '\n== %s\n' "$1"; }
show() {
  echo "\$ $*"
  "$@"
}

heading "Build the calc dialect with the native backend"
show odsbuild configure --backend native --fragment build/odsbuild.ninja
show ninja -C build -f ../build.ninja

heading "Run its tool"
show cat examples/fold.mlir
show build/calc-opt examples/fold.mlir --canonicalize --calc-estimate-cost

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
mkdir "$scratch/calc"
for entry in *; do
  case $entry in build | build-*) ;; *) cp -R "$entry" "$scratch/calc/" ;; esac
done
cd "$scratch/calc"
# With a cache of its own, a second demo has the same work to do as the first.
export ODSBUILD_CACHE_DIR="$scratch/cache"

quietly() {
  "$@" >"$scratch/log" 2>&1 || {
    cat "$scratch/log"
    exit 1
  }
}

# Of all that a build prints, only its summary.
generate() {
  quietly odsbuild build
  tail -n 1 "$scratch/log"
}

heading "Generate a scratch copy"
generate

# edit TITLE FILE SED_SCRIPT
edit() {
  heading "$1"
  cp "$2" "$scratch/before.td"
  sed "$3" "$scratch/before.td" >"$2"
  if cmp -s "$scratch/before.td" "$2"; then
    echo "demo: error: $2 no longer has the text that this edit changes" >&2
    exit 1
  fi
  echo "$2:"
  diff "$scratch/before.td" "$2" | grep '^[<>]'
}

regenerate() {
  edit "$@"
  generate
  find build/gen -type f -newer "$2" | sort | sed 's/^/  changed: /'
}

regenerate "Edit a comment in a file that nearly everything includes" include/Calc/CalcDialect.td \
  's|// Where the pass|// This is where the pass|'
regenerate "Edit one op" include/Calc/CalcOps.td \
  's|\$input `by` \$bits|$input `left` $bits|'
regenerate "Edit a trait that types use" include/Calc/TypeTraits.td \
  's|(getWidth() + 7) / 8|1 + (getWidth() - 1) / 8|'

heading "Build with CMake, a precompiled base, and the definitions file in pieces"
libraries=$(python -c 'from odsbuild.backends.mlir import find_mlir; print(find_mlir().library_dir)')
# The sample has so few ops that it would be left whole.
echo '$ cmake -GNinja -DCMAKE_PROJECT_INCLUDE="$(odsbuild cmake-file --fast)" -DODSBUILD_OPS_PER_SHARD=3 ...'
quietly cmake -GNinja -B fast -DCMAKE_PROJECT_INCLUDE="$(odsbuild cmake-file --fast)" -DODSBUILD_OPS_PER_SHARD=3 \
  -DMLIR_DIR="$libraries/cmake/mlir"
sed -n 's/^-- odsbuild/odsbuild/p' "$scratch/log"

compile_ops() {
  object=CMakeFiles/calc.dir/src/CalcOps.cpp.o
  quietly ninja -C fast "$object"
  quietly odsbuild explain -B fast --all "$object"
  grep -E 'it is (not )?split|was compiled:| changed|  took ' "$scratch/log" | sed "s|$PWD/||"
}
compile_ops

edit "Edit a verifier" src/CalcOps.cpp 's|needs a binary type|needs a type of radix 2|'
compile_ops
edit "Edit one op's format" include/Calc/CalcOps.td 's|\$input `left` \$bits|$input `by` $bits|'
compile_ops
