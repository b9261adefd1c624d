// The C++ side of Traits.td and TypeTraits.td.

#ifndef CALC_TRAITS_H
#define CALC_TRAITS_H

#include "mlir/IR/OpDefinition.h"

namespace calc::trait {

using Computation = llvm::APInt (*)(const llvm::APInt &, const llvm::APInt &);

/// Folds an operator whose two operands are constants of an exact type.
mlir::OpFoldResult foldOperator(llvm::ArrayRef<mlir::Attribute> operands,
                                Computation compute);

template <typename Op>
struct Computes : mlir::OpTrait::TraitBase<Op, Computes> {
  static mlir::OpFoldResult foldTrait(mlir::Operation *,
                                      llvm::ArrayRef<mlir::Attribute> operands) {
    return foldOperator(operands, Op::compute);
  }
};

template <typename Op>
struct FixedCost : mlir::OpTrait::TraitBase<Op, FixedCost> {};

template <typename Type>
struct Sized : mlir::TypeTrait::TraitBase<Type, Sized> {};

template <typename Type>
struct WholeBytes : mlir::TypeTrait::TraitBase<Type, WholeBytes> {};

template <unsigned N>
struct Radix {
  template <typename Type>
  struct Impl : mlir::TypeTrait::TraitBase<Type, Impl> {};
};

template <typename Attr>
struct Interval : mlir::AttributeTrait::TraitBase<Attr, Interval> {};

} // namespace calc::trait

// ODS fixes the namespace of an internal trait.
namespace mlir::TypeTrait {
template <typename Type>
struct CalcExact : TraitBase<Type, CalcExact> {};
} // namespace mlir::TypeTrait

#endif // CALC_TRAITS_H
