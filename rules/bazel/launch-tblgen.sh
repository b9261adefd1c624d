#!/bin/sh
# The rule odsbuild_tblgen fills this in, and the result takes a tblgen's arguments.
launcher=@LAUNCHER@
runfiles=$0.runfiles/@WORKSPACE@
# A test starts among its runfiles, and is no step of the build.
[ -d "$runfiles" ] || { runfiles=. launcher=; }
if [ -x "$launcher" ]; then
  exec "$launcher" @OPTIONS@ "$runfiles"/@TOOL@ "$@"
fi
[ -z "$launcher" ] || echo "odsbuild: note: did nothing, as $launcher is not where this action runs" >&2
exec "$runfiles"/@TOOL@ "$@"
