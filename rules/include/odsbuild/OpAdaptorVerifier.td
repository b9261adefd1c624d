// A trait that checks an op's attributes ahead of its other traits.
// C++ that uses it includes "odsbuild/OpAdaptorVerifier.h".

#ifndef ODSBUILD_OP_ADAPTOR_VERIFIER_TD
#define ODSBUILD_OP_ADAPTOR_VERIFIER_TD

include "mlir/IR/OpBase.td"

// Runs the adaptor's verifier, so that a missing or ill-formed attribute is the
// first error reported. Being structural puts it ahead of the op's invariants.
// The native backend then leaves those checks out of the op's own verifier;
// mlir-tblgen keeps them, and they run twice.
def OpAdaptorVerifier : NativeOpTrait<"OpAdaptorVerifier">, StructuralOpTrait {
  let cppNamespace = "::odsbuild";
}

#endif // ODSBUILD_OP_ADAPTOR_VERIFIER_TD
