#!/bin/sh
# launch-cxx.sh COMPILER ARGS...
#
# For a toolchain's wrapper to start its compiler with. Under --config=odsbuild, the compile goes through odsbuild.
if [ -x "$ODSBUILD_CXX_LAUNCHER" ]; then
  exec "$ODSBUILD_CXX_LAUNCHER" "$@"
fi
case "${ODSBUILD_CXX_LAUNCHER:+ $* }" in *" -c "*)
  echo "odsbuild: note: did nothing, as $ODSBUILD_CXX_LAUNCHER is not where this action runs" >&2
  ;;
esac
exec "$@"
