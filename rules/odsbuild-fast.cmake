# odsbuild.cmake with the precompiled base and the splitting of definitions files both on:
#
#   cmake -GNinja -DCMAKE_PROJECT_INCLUDE="$(odsbuild cmake-file --fast)" ...

include_guard(GLOBAL)

# A tree that had the other module holds its defaults. They are replaced once, and the user's choice stays.
if(NOT _ODSBUILD_FAST)
  set(_ODSBUILD_FAST TRUE CACHE INTERNAL "Whether odsbuild-fast.cmake has set its defaults")
  foreach(_odsbuild_option IN ITEMS ODSBUILD_PRECOMPILE ODSBUILD_SPLIT)
    get_property(_odsbuild_help CACHE ${_odsbuild_option} PROPERTY HELPSTRING)
    if(NOT _odsbuild_help MATCHES "specified on the command line")
      set(${_odsbuild_option} ON CACHE BOOL "Turned on by odsbuild-fast.cmake" FORCE)
    endif()
  endforeach()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/odsbuild.cmake")
