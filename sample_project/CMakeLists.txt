# Builds calc-opt as an ordinary MLIR project would. README.md has the commands.
cmake_minimum_required(VERSION 3.20)
project(calc C CXX)

# The sample uses odsbuild's trait library and an emitter in Python. Other projects need no word of odsbuild.
if(NOT COMMAND odsbuild_tablegen)
  message(FATAL_ERROR "Configure with -DCMAKE_PROJECT_INCLUDE=\"$(odsbuild cmake-file)\"")
endif()

set(CMAKE_CXX_STANDARD 17)
find_package(MLIR REQUIRED CONFIG)
list(APPEND CMAKE_MODULE_PATH "${MLIR_CMAKE_DIR}" "${LLVM_CMAKE_DIR}")
include(AddLLVM)
include(AddMLIR)
include_directories(include "${CMAKE_BINARY_DIR}/include")
include_directories(SYSTEM ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
if(NOT LLVM_ENABLE_RTTI)
  add_compile_options(-fno-rtti)
endif()

add_subdirectory(include/Calc)

add_library(calc OBJECT src/CalcDialect.cpp src/CalcOps.cpp)
add_dependencies(calc CalcIncGen)
target_link_libraries(calc PUBLIC MLIR LLVM)

add_executable(calc-opt src/calc-opt.cpp)
target_link_libraries(calc-opt PRIVATE calc)

add_executable(calc-ops src/calc-ops.cpp)
add_dependencies(calc-ops CalcIncGen)
