#!/bin/sh
# Builds and runs the sample, then shows on a scratch copy what three edits regenerate.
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

# Of all that a build prints, only its summary, unless it fails.
generate() {
  odsbuild build >"$scratch/log" || {
    cat "$scratch/log"
    exit 1
  }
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
  generate
  find build/gen -type f -newer "$2" | sort | sed 's/^/  changed: /'
}

edit "Edit a comment in a file that nearly everything includes" include/Calc/CalcDialect.td \
  's|// Where the pass|// This is where the pass|'
edit "Edit one op" include/Calc/CalcOps.td \
  's|\$input `by` \$bits|$input `left` $bits|'
edit "Edit a trait that types use" include/Calc/TypeTraits.td \
  's|(getWidth() + 7) / 8|1 + (getWidth() - 1) / 8|'
