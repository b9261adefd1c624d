# Tries what the module needs of build.ninja and CMake does not promise, on a project of one file that is never built.

# Sets two cache entries, once for each version of CMake:
#
#   _ODSBUILD_CAN_RESTAT  a second line in a target's JOB_POOL_COMPILE becomes a variable of each compile
#   _ODSBUILD_CAN_ORDER   what a target's compiles wait for has the name that split.cmake expects
function(_odsbuild_try_ninja_file)
  if(_ODSBUILD_TRIED_WITH STREQUAL CMAKE_VERSION)
    return()
  endif()
  set(trial "${CMAKE_BINARY_DIR}/.odsbuild/trial")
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
  _odsbuild_note_trial(_ODSBUILD_CAN_RESTAT "\n  pool = \\\${odsbuild_nothing}\n  restat = 1\n"
    "a link runs even if its objects are as they were")
  _odsbuild_note_trial(_ODSBUILD_CAN_ORDER "\nbuild cmake_object_order_depends_target_trial: phony \\|\\| "
    "the pieces of a split file compile one after another")
  set(_ODSBUILD_TRIED_WITH ${CMAKE_VERSION} CACHE INTERNAL "The CMake that the trial was made with")
endfunction()

function(_odsbuild_note_trial entry pattern loss)
  set(works TRUE)
  if(NOT rules MATCHES "${pattern}")
    set(works FALSE)
    message(STATUS "odsbuild: with this CMake, ${loss}")
  endif()
  set(${entry} ${works} CACHE INTERNAL "What the trial of this CMake found")
endfunction()
