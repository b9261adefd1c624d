# Spares the links whose objects did not change, by making Ninja `restat` each compile. docs/cxx.md is the manual.
#
# CMake has no property for that. But it writes a target's JOB_POOL_COMPILE into each compile's build statement as it
# stands, so a second line in the value becomes a second variable there. CMake does not promise this, so it is tried.

# Sets `result` to whether Ninja will restat the target's compiles, and has it do so if it can.
function(_odsbuild_restat_compiles result target)
  set(${result} FALSE PARENT_SCOPE)
  _odsbuild_is_on(is_wanted ODSBUILD_SPARE_LINKS ${target})
  if(NOT is_wanted OR NOT CMAKE_GENERATOR MATCHES "Ninja")
    return()
  endif()
  _odsbuild_try_ninja_file()
  _odsbuild_has_source_pool(has_source_pool ${target})
  if(_ODSBUILD_CAN_RESTAT AND NOT has_source_pool)
    get_property(pool TARGET ${target} PROPERTY JOB_POOL_COMPILE)
    # The variable is never set. It keeps the first line from being empty.
    set_property(TARGET ${target} PROPERTY JOB_POOL_COMPILE "${pool}\${odsbuild_nothing}\n  restat = 1")
    set(${result} TRUE PARENT_SCOPE)
  endif()
endfunction()

# From CMake 4.2, a source's own pool takes the place of its target's.
function(_odsbuild_has_source_pool result target)
  set(${result} FALSE PARENT_SCOPE)
  if(CMAKE_VERSION VERSION_LESS 4.2)
    return()
  endif()
  get_property(directory TARGET ${target} PROPERTY SOURCE_DIR)
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  list(FILTER sources INCLUDE REGEX "^[^$]*\\.(cpp|cc|cxx|c\\+\\+|cp|C|CPP)$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${directory}")
    get_property(pool SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY JOB_POOL_COMPILE)
    if(pool)
      set(${result} TRUE PARENT_SCOPE)
    endif()
  endforeach()
endfunction()
