# Turns odsbuild on in a project that uses LLVM's tablegen(), with no edit of the project:
#
#   cmake -GNinja -DCMAKE_PROJECT_INCLUDE="$(odsbuild cmake-file)" ...
#
# CMake reads this file after every project() call. docs/cmake.md is the manual.

include_guard(GLOBAL)

get_property(_odsbuild_in_try_compile GLOBAL PROPERTY IN_TRY_COMPILE)
if(_odsbuild_in_try_compile)
  return()
endif()

# Sends the tablegen(<project> ...) calls that follow through the launcher.
function(odsbuild_add_tblgen project)
  get_property(projects GLOBAL PROPERTY ODSBUILD_WATCHED)
  if(COMMAND _odsbuild_route AND NOT ";${projects};" MATCHES ";${project};")
    set_property(GLOBAL APPEND PROPERTY ODSBUILD_WATCHED "${project}")
    variable_watch(${project}_TABLEGEN_EXE _odsbuild_route)
  endif()
endfunction()

if(CMAKE_VERSION VERSION_LESS 3.20 OR NOT CMAKE_GENERATOR MATCHES "Ninja|Makefiles" OR CMAKE_HOST_WIN32)
  message(WARNING "odsbuild is off: it needs CMake 3.20 or later on Unix, with Ninja or Makefiles")
  return()
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

option(ODSBUILD_CXX "Recompile only the C++ that uses the generated declarations that changed" ON)
set(ODSBUILD_TABLEGEN_PROJECTS "" CACHE STRING "First arguments of tablegen() to route through odsbuild, beside MLIR")

# The program that this file came with: in a wheel, then in a checkout, then wherever PATH has one.
# It is looked for afresh each time, since the installation may have moved. One that the user named stays.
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
  RESULT_VARIABLE _odsbuild_status OUTPUT_QUIET ERROR_VARIABLE _odsbuild_error)
if(NOT _odsbuild_status EQUAL 0)
  message(WARNING "odsbuild is off: cannot run '${ODSBUILD_EXECUTABLE}' (${_odsbuild_status}). "
    "Put it on PATH, or set ODSBUILD_EXECUTABLE. ${_odsbuild_error}")
  cmake_policy(POP)
  return()
endif()

# Runs inside tablegen() when it first reads the tool's name, so it sees the tool that the project finally chose,
# and what it sets lasts for that one call. find_package(MLIR) would overwrite anything that was set earlier.
macro(_odsbuild_route variable)
  if(CMAKE_CURRENT_FUNCTION STREQUAL "tablegen" AND NOT _odsbuild_routed AND ${variable})
    set(_odsbuild_routed TRUE)
    _odsbuild_wrap(${variable})
    # Without this policy tablegen() uses no depfile, and an edit to a nested include leaves stale output.
    cmake_policy(SET CMP0116 NEW)
    if(NOT CMAKE_GENERATOR MATCHES "Ninja" OR CMAKE_VERSION VERSION_LESS 3.23)
      _odsbuild_add_depfile()
    endif()
  endif()
endmacro()

# Under that policy, CMake starts itself after each step to rewrite the depfile, which takes a third as long as a cache
# hit. The launcher can write one that Ninja reads as it is, so the policy is off for the one custom command between
# these two hooks. If tablegen() lacks these variables, or CMake the old behaviour, builds are only that much slower.
macro(_odsbuild_before_command variable access)
  if("${access}" STREQUAL "READ_ACCESS" AND _odsbuild_routed AND NOT _odsbuild_direct
      AND ";${additional_cmdline};" MATCHES ";DEPFILE;")
    set(_odsbuild_direct TRUE)
    file(RELATIVE_PATH _odsbuild_target "${CMAKE_BINARY_DIR}" "${CMAKE_CURRENT_BINARY_DIR}/${ofn}")
    set(additional_cmdline -o "${ofn}" -d "${ofn}.ninja.d" "--odsbuild-target=${_odsbuild_target}"
      DEPFILE "${CMAKE_CURRENT_BINARY_DIR}/${ofn}.ninja.d")
    set(CMAKE_WARN_DEPRECATED OFF)
    cmake_policy(SET CMP0116 OLD)
  endif()
endmacro()

macro(_odsbuild_after_command)
  if(_odsbuild_direct)
    cmake_policy(SET CMP0116 NEW)
  endif()
endmacro()

# From CMake 4.4 on, the old behaviour cannot be had without a warning.
if(CMAKE_VERSION VERSION_LESS 4.4)
  variable_watch(additional_cmdline _odsbuild_before_command)
  variable_watch(TABLEGEN_OUTPUT _odsbuild_after_command)
endif()

function(_odsbuild_wrap variable)
  set(command "${${variable}}")
  list(POP_FRONT command tool)
  if(NOT tool MATCHES "[/$]")
    # CMake turns a target's name into its file only in the first word of a command.
    set(exists "$<TARGET_EXISTS:${tool}>")
    set(tool "$<${exists}:$<TARGET_FILE:${tool}>>$<$<NOT:${exists}>:${tool}>")
  endif()
  set(${variable} "${CMAKE_BINARY_DIR}/.odsbuild/bin/odsbuild-tblgen" "${tool}" ${command} PARENT_SCOPE)

  file(RELATIVE_PATH output "${CMAKE_BINARY_DIR}" "${CMAKE_CURRENT_BINARY_DIR}/${ofn}")
  set_property(GLOBAL APPEND PROPERTY ODSBUILD_OUTPUTS "${output}")
  set_property(GLOBAL APPEND PROPERTY ODSBUILD_ROUTED "${project}")
endfunction()

# Where tablegen() asks for no depfile, it still splices these two lists into its custom command.
function(_odsbuild_add_depfile)
  set(depfile "${CMAKE_CURRENT_BINARY_DIR}/${ofn}.d")
  set(LLVM_TABLEGEN_FLAGS ${LLVM_TABLEGEN_FLAGS} -d "${depfile}" PARENT_SCOPE)
  set(LLVM_TARGET_DEPENDS ${LLVM_TARGET_DEPENDS} DEPFILE "${depfile}" PARENT_SCOPE)
endfunction()

function(_odsbuild_launch_compilers directory)
  get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(type TARGET ${target} PROPERTY TYPE)
    if(type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE|OBJECT)_LIBRARY)$")
      get_property(launcher TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER)
      if(NOT launcher MATCHES "odsbuild-cxx")
        set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER
          "${CMAKE_BINARY_DIR}/.odsbuild/bin/odsbuild-cxx" ${launcher})
      endif()
    endif()
  endforeach()
  get_property(subdirectories DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    _odsbuild_launch_compilers("${subdirectory}")
  endforeach()
endfunction()

# Runs last of all, when the project has set its own launchers and made every tablegen() call.
function(_odsbuild_finish)
  get_property(outputs GLOBAL PROPERTY ODSBUILD_OUTPUTS)
  get_property(projects GLOBAL PROPERTY ODSBUILD_ROUTED)
  list(LENGTH outputs count)
  list(REMOVE_DUPLICATES projects)
  list(JOIN projects ", " projects)
  list(PREPEND outputs "odsbuild outputs 1")
  list(JOIN outputs "\n" listing)
  file(WRITE "${CMAKE_BINARY_DIR}/.odsbuild/outputs" "${listing}\n")

  get_property(rule_launcher GLOBAL PROPERTY RULE_LAUNCH_COMPILE)
  if(NOT ODSBUILD_CXX)
    set(slicing "off")
  elseif(rule_launcher)
    set(slicing "off, as RULE_LAUNCH_COMPILE would run first; use CMAKE_CXX_COMPILER_LAUNCHER instead")
  else()
    set(slicing "on")
    _odsbuild_launch_compilers("${CMAKE_SOURCE_DIR}")
  endif()

  if(count EQUAL 0)
    message(WARNING "odsbuild found no tablegen() call for MLIR to hook into; C++ slicing is ${slicing}. "
      "For a tblgen of the project's own, list its prefix in ODSBUILD_TABLEGEN_PROJECTS.")
  else()
    message(STATUS "odsbuild: caching ${count} tablegen outputs (${projects}); C++ slicing is ${slicing}")
  endif()
endfunction()

foreach(_odsbuild_project IN LISTS ODSBUILD_TABLEGEN_PROJECTS ITEMS MLIR)
  odsbuild_add_tblgen(${_odsbuild_project})
endforeach()
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _odsbuild_finish)

cmake_policy(POP)
