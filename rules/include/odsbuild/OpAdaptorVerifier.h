// The C++ side of the trait in odsbuild/OpAdaptorVerifier.td.

#ifndef ODSBUILD_OP_ADAPTOR_VERIFIER_H
#define ODSBUILD_OP_ADAPTOR_VERIFIER_H

#include "mlir/IR/OpDefinition.h"

namespace odsbuild {

/// Verifies an op's attributes and properties through its adaptor.
template <typename ConcreteType>
class OpAdaptorVerifier
    : public ::mlir::OpTrait::TraitBase<ConcreteType, OpAdaptorVerifier> {
public:
  static ::llvm::LogicalResult verifyTrait(::mlir::Operation *op) {
    typename ConcreteType::Adaptor adaptor(::llvm::cast<ConcreteType>(op));
    return adaptor.verify(op->getLoc());
  }
};

} // namespace odsbuild

#endif // ODSBUILD_OP_ADAPTOR_VERIFIER_H
