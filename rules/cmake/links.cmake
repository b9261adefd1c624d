# Spares the links whose objects did not change, by making Ninja `restat` each compile. docs/cxx.md is the manual.
#
# CMake has no property for that. But it writes a target's JOB_POOL_COMPILE into each compile's build statement as it
# stands, so a second line in the value becomes a second variable there. CMake does not promise this, so it is tried.

option(ODSBUILD_SPARE_LINKS "With Ninja, do not link again when a compile leaves its object as it was" ON)

# Sets `result` to whether Ninja will restat the target's compiles, and has it do so if it can.
function(_odsbuild_restat_compiles result target)
  set(${result} FALSE PARENT_SCOPE)
  if(NOT ODSBUILD_SPARE_LINKS OR NOT CMAKE_GENERATOR MATCHES "Ninja")
    return()
  endif()
  _odsbuild_try_restat()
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

# Sets _ODSBUILD_CAN_RESTAT, once for each version of CMake, from a project of one file that is never built.
function(_odsbuild_try_restat)
  if(_ODSBUILD_RESTAT_TRIED_WITH STREQUAL CMAKE_VERSION)
    return()
  endif()
  set(trial "${CMAKE_BINARY_DIR}/.odsbuild/restat-trial")
  file(WRITE "${trial}/empty.cpp" "")
  file(WRITE "${trial}/CMakeLists.txt" [[
cmake_minimum_required(VERSION 3.20)
project(trial CXX)
add_library(trial OBJECT empty.cpp)
set_property(TARGET trial PROPERTY JOB_POOL_COMPILE "\${odsbuild_nothing}\n  restat = 1")
]])
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -GNinja -S "${trial}" -B "${trial}/build" "-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}"
      "-DCMAKE_CXX_COMPILER=${CMAKE_COMMAND}" -DCMAKE_CXX_COMPILER_ID_RUN=ON -DCMAKE_CXX_COMPILER_FORCED=ON
      -DCMAKE_TOOLCHAIN_FILE=
    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  set(rules "")
  if(status EQUAL 0)
    file(READ "${trial}/build/build.ninja" rules)
  endif()
  file(REMOVE_RECURSE "${trial}")
  set(works TRUE)
  if(NOT rules MATCHES "\n  pool = \\\${odsbuild_nothing}\n  restat = 1\n")
    set(works FALSE)
    message(STATUS "odsbuild: with this CMake, a link runs even if its objects are as they were")
  endif()
  set(_ODSBUILD_CAN_RESTAT ${works} CACHE INTERNAL "Whether Ninja can be made to restat compiles")
  set(_ODSBUILD_RESTAT_TRIED_WITH ${CMAKE_VERSION} CACHE INTERNAL "The CMake that this was tried with")
endfunction()
