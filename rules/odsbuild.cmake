# Turns odsbuild on in a project that runs a tblgen, with no edit of the project:
#
#   cmake -GNinja -DCMAKE_PROJECT_INCLUDE="$(odsbuild cmake-file)" ...
#
# CMake reads this file after every project() call. The work is done by the files in cmake/.
# docs/cmake.md is the manual.

include_guard(GLOBAL)

get_property(_odsbuild_in_try_compile GLOBAL PROPERTY IN_TRY_COMPILE)
if(_odsbuild_in_try_compile)
  return()
endif()

if(CMAKE_VERSION VERSION_LESS 3.20 OR NOT CMAKE_GENERATOR MATCHES "Ninja|Makefiles" OR CMAKE_HOST_WIN32)
  message(WARNING "odsbuild is off: it needs CMake 3.20 or later on Unix, with Ninja or Makefiles")
  return()
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

# The program that this file came with: in a wheel, then in a checkout, then wherever PATH has one.
# It is looked for afresh each time, since the installation may have moved. One that the user named stays.
# A cache from 0.1.0 may not say who set the value. There, CMake's own help string shows that it was found.
get_property(_odsbuild_help CACHE ODSBUILD_EXECUTABLE PROPERTY HELPSTRING)
if(DEFINED _ODSBUILD_FOUND AND "${ODSBUILD_EXECUTABLE}" STREQUAL "${_ODSBUILD_FOUND}"
    OR "${_odsbuild_help}" STREQUAL "Path to a program." AND NOT EXISTS "${ODSBUILD_EXECUTABLE}")
  unset(ODSBUILD_EXECUTABLE CACHE)
endif()
if(NOT ODSBUILD_EXECUTABLE)
  find_program(ODSBUILD_EXECUTABLE odsbuild DOC "The odsbuild program"
    HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../../../bin" "${CMAKE_CURRENT_LIST_DIR}/../.venv/bin"
    NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH NO_CMAKE_FIND_ROOT_PATH)
  set(_ODSBUILD_FOUND "${ODSBUILD_EXECUTABLE}" CACHE INTERNAL "The odsbuild program that the module last found")
endif()
execute_process(COMMAND "${ODSBUILD_EXECUTABLE}" cmake-file --prepare "${CMAKE_BINARY_DIR}"
  RESULT_VARIABLE _odsbuild_status OUTPUT_VARIABLE _odsbuild_module ERROR_VARIABLE _odsbuild_error)
if(NOT _odsbuild_status EQUAL 0 OR NOT _odsbuild_module MATCHES "/odsbuild[.]cmake")
  message(WARNING "odsbuild is off: cannot run '${ODSBUILD_EXECUTABLE}' (${_odsbuild_status}). "
    "Put it on PATH, or set ODSBUILD_EXECUTABLE. ${_odsbuild_error}")
  cmake_policy(POP)
  return()
endif()

# The rest comes from the program's installation, so a copy of this one file in a project works too.
cmake_path(GET _odsbuild_module PARENT_PATH _odsbuild_rules)
foreach(_odsbuild_part IN ITEMS custom_commands generators batches compilers split finish)
  include("${_odsbuild_rules}/cmake/${_odsbuild_part}.cmake")
endforeach()
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _odsbuild_finish 0)

cmake_policy(POP)
