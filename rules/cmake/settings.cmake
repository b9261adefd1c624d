# The user's variables. docs/cmake.md is the manual.
#
# They enter the cache last of all, and only if nobody has set them. So a value wins wherever it comes from: the command
# line, a preset, a cache or toolchain file, or a set() or option() of the project's.

function(_odsbuild_declare_settings)
  _odsbuild_forget_old_defaults()
  _odsbuild_declare(ODSBUILD_CXX ON BOOL "Recompile only the C++ that uses the declarations that changed")
  _odsbuild_declare(ODSBUILD_SPARE_LINKS ON BOOL "With Ninja, do not link again if the objects are as they were")
  # The cache never holds the module's choice, which would outlive a change of module.
  _odsbuild_declare(ODSBUILD_PRECOMPILE "" STRING "Precompile outside headers. If empty, only in fast mode" "" ON OFF)
  _odsbuild_declare(ODSBUILD_SPLIT "" STRING "Compile definitions files in pieces. If empty, only in fast mode" "" ON OFF)
  _odsbuild_declare(ODSBUILD_OPS_PER_SHARD "" STRING "How many ops a shard holds at least, on average. If empty, 20")
  _odsbuild_declare(ODSBUILD_BATCH ON BOOL "With Ninja, let a few processes bring all generated files up to date")
  _odsbuild_declare(ODSBUILD_BACKEND tblgen STRING "What makes the outputs that both backends can make" tblgen native)
  _odsbuild_declare(ODSBUILD_KEEP_ON_TBLGEN "" STRING "Regular expressions for outputs that the native backend leaves")
  _odsbuild_declare(ODSBUILD_EXCLUDE "" STRING "Tools to leave alone, by file name, target or first argument of tablegen()")
  _odsbuild_declare(ODSBUILD_GENERATOR_READS "" FILEPATH "A JSON file that says what your own tblgen's generators read")
  if(NOT ODSBUILD_BACKEND MATCHES "^(tblgen|native)$")
    message(FATAL_ERROR "ODSBUILD_BACKEND is '${ODSBUILD_BACKEND}'. Set it to tblgen or native.")
  endif()
  if(NOT ODSBUILD_OPS_PER_SHARD MATCHES "^([1-9][0-9]*)?$")
    message(FATAL_ERROR "ODSBUILD_OPS_PER_SHARD is '${ODSBUILD_OPS_PER_SHARD}'. Set it to a number from 1 up.")
  endif()
endfunction()

# The further arguments are the choices that CMake's dialogs offer.
function(_odsbuild_declare name default type help)
  if(NOT DEFINED ${name})
    set(${name} "${default}" CACHE ${type} "${help}")
  elseif(NOT DEFINED CACHE{${name}})
    return()
  endif()
  # Unlike set(), this neither hides a variable of the same name nor makes a path absolute.
  set_property(CACHE ${name} PROPERTY TYPE ${type})
  set_property(CACHE ${name} PROPERTY HELPSTRING "${help}")
  if(ARGC GREATER 4)
    set_property(CACHE ${name} PROPERTY STRINGS "${ARGN}")
  endif()
endfunction()

# Release 0.1.0 kept its module's choice in the cache, under these help strings. Only the other value is surely the user's.
function(_odsbuild_forget_old_defaults)
  set(default OFF)
  if(_ODSBUILD_FAST)
    set(default ON)
  endif()
  unset(_ODSBUILD_FAST CACHE)
  foreach(name IN ITEMS ODSBUILD_PRECOMPILE ODSBUILD_SPLIT)
    get_property(help CACHE ${name} PROPERTY HELPSTRING)
    if(help MATCHES "^(Precompile the outside headers that|Compile each file that defines)" AND "$CACHE{${name}}" STREQUAL default)
      unset(${name} CACHE)
    endif()
  endforeach()
endfunction()

# Sets `result` to whether a switch is on for a target. Its directory may have set a value of its own.
function(_odsbuild_is_on result name target)
  get_property(directory TARGET ${target} PROPERTY SOURCE_DIR)
  get_directory_property(value DIRECTORY "${directory}" DEFINITION ${name})
  if("${value}" STREQUAL "$CACHE{${name}}")
    set(value "${${name}}")
  endif()
  if("${value}" STREQUAL "" AND name MATCHES "PRECOMPILE|SPLIT")
    get_property(value GLOBAL PROPERTY _ODSBUILD_FAST)
  endif()
  set(${result} "${value}" PARENT_SCOPE)
endfunction()
