set(LLVM_TARGET_DEFINITIONS CalcOps.td)
odsbuild_tablegen(OpTable.inc -gen-op-table -dialect=calc EMITTERS ../../emitters/op_table.py)

set(LLVM_TARGET_DEFINITIONS CalcAttrs.td)
mlir_tablegen(CalcAttrs.h.inc -gen-attrdef-decls -attrdefs-dialect=calc)
mlir_tablegen(CalcAttrs.cpp.inc -gen-attrdef-defs -attrdefs-dialect=calc)
mlir_tablegen(CalcEnums.h.inc -gen-enum-decls)
mlir_tablegen(CalcEnums.cpp.inc -gen-enum-defs)

set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name=Calc)

add_mlir_dialect(CalcOps calc)
add_mlir_interface(CalcInterfaces)
add_public_tablegen_target(CalcIncGen)
add_dependencies(CalcIncGen MLIRCalcOpsIncGen MLIRCalcInterfacesIncGen)
