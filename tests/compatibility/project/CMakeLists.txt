cmake_minimum_required(VERSION 3.20)
project(demo CXX)
include(TableGen)
include_directories(include "${CMAKE_BINARY_DIR}")

set(LLVM_TARGET_DEFINITIONS include/Passes.td)
tablegen(MLIR Passes.h.inc -gen-pass-decls -name=Demo)
add_custom_target(generated DEPENDS Passes.h.inc)
add_executable(main src/main.cpp)
add_dependencies(main generated)

# One is routed by this call, and the other by ODSBUILD_TABLEGEN_PROJECTS.
odsbuild_add_tblgen(CALLED)
foreach(name CALLED LISTED)
  set(${name}_TABLEGEN_EXE "${MLIR_TABLEGEN_EXE}")
  tablegen(${name} ${name}.md -gen-pass-doc)
endforeach()
add_custom_target(documents ALL DEPENDS CALLED.md LISTED.md)
