# Stands in front of add_custom_command(), so that generators.cmake sees every rule.
#
# Arguments travel as ARGV0, ARGV1 and so on, since a list would split or drop some. A function that is called with no
# arguments still sees those of its caller.

# Under this version, each later policy is unset in the functions below until they set it.
cmake_policy(PUSH)
cmake_policy(VERSION 3.19)

# The policies that add_custom_command() looks at, and any that is too new for us to know.
function(_odsbuild_list_policies)
  set(policies "")
  foreach(policy IN ITEMS CMP0040 CMP0050 CMP0116 CMP0171 CMP0175 CMP0212)
    if(POLICY ${policy})
      list(APPEND policies ${policy})
    endif()
  endforeach()
  set(number 227)
  while(POLICY CMP0${number})
    list(APPEND policies CMP0${number})
    math(EXPR number "${number} + 1")
  endwhile()
  set_property(GLOBAL PROPERTY _ODSBUILD_POLICIES ${policies})
endfunction()
_odsbuild_list_policies()

# Each definition hands the name's former meaning to the name with one more underscore. With both defined, the real
# command is safe under two underscores, even if the project has a wrapper of its own, made before or after ours.
set(_odsbuild_names _add_custom_command)
if(NOT COMMAND _add_custom_command)
  list(PREPEND _odsbuild_names add_custom_command)
endif()
foreach(_odsbuild_name IN LISTS _odsbuild_names)
  function(${_odsbuild_name})
    get_property(_odsbuild_known GLOBAL PROPERTY _ODSBUILD_POLICIES)
    set(_odsbuild_policies "")
    foreach(_odsbuild_policy IN LISTS _odsbuild_known)
      cmake_policy(GET ${_odsbuild_policy} _odsbuild_state PARENT_SCOPE)
      if(_odsbuild_state)
        string(APPEND _odsbuild_policies "cmake_policy(SET ${_odsbuild_policy} ${_odsbuild_state})\n")
      endif()
    endforeach()
    set(_odsbuild_count ${ARGC})
    set(_odsbuild_all "${ARGV}")
    _odsbuild_take_rule()
  endfunction()
endforeach()

# Calls the real command with the arguments in `_odsbuild_code`, after the policy settings in `_odsbuild_policies`.
function(_odsbuild_call_real_command)
  # A policy that a function sets would hold for its caller too.
  cmake_policy(PUSH)
  # Asking for an old behaviour is deprecated. Where the project asked, CMake has already said so.
  if(POLICY CMP0218)
    cmake_policy(SET CMP0218 NEW)
    cmake_diagnostic(PUSH)
    cmake_diagnostic(SET CMD_DEPRECATED IGNORE)
    cmake_language(EVAL CODE "${_odsbuild_policies}")
    cmake_diagnostic(POP)
  else()
    set(CMAKE_WARN_DEPRECATED OFF)
    cmake_language(EVAL CODE "${_odsbuild_policies}")
  endif()
  cmake_language(EVAL CODE "__add_custom_command(${_odsbuild_code})")
  cmake_policy(POP)
endfunction()

cmake_policy(POP)

# Sets `variable` to code that stands for these words.
function(_odsbuild_as_code variable)
  set(code "")
  foreach(word IN LISTS ARGN)
    string(REGEX REPLACE "[\\\\\"$]" "\\\\\\0" word "${word}")
    string(APPEND code " \"${word}\"")
  endforeach()
  set(${variable} "${code}" PARENT_SCOPE)
endfunction()

# For a rule that makes `output` and whose depfile we write: sets `variable` to the name by which that depfile must call
# the output, and adds to `_odsbuild_policies` what the rule needs.
#
# Under the new CMP0116, CMake starts itself after each step to rewrite the depfile, which takes longer than most of our
# steps. So with Ninja we ask for the old behaviour, and spell paths as Ninja does.
function(_odsbuild_depfile_target variable output)
  set(state NEW)
  if(CMAKE_GENERATOR STREQUAL "Ninja" AND CMAKE_VERSION VERSION_LESS 5 AND NOT CMAKE_NINJA_OUTPUT_PATH_PREFIX)
    cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${output}" is_inside)
    if(is_inside)
      set(state OLD)
      file(RELATIVE_PATH output "${CMAKE_BINARY_DIR}" "${output}")
    endif()
  endif()
  set(${variable} "${output}" PARENT_SCOPE)
  set(_odsbuild_policies "${_odsbuild_policies}cmake_policy(SET CMP0116 ${state})\n" PARENT_SCOPE)
endfunction()
