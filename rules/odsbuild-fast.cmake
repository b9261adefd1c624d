# odsbuild.cmake with the precompiled base and the splitting of definitions files both on, unless you set them:
#
#   cmake -GNinja -DCMAKE_PROJECT_INCLUDE="$(odsbuild cmake-file --fast)" ...

set_property(GLOBAL PROPERTY _ODSBUILD_FAST TRUE)
include("${CMAKE_CURRENT_LIST_DIR}/odsbuild.cmake")
