// As little of MLIR as it takes to register an op, which prints its value.
#ifndef LIBRARY_H
#define LIBRARY_H

extern "C" int printf(const char *, ...);

#define MLIR_DECLARE_EXPLICIT_TYPE_ID(T) template <> struct mlir::TypeId<T> { static int id; };
#define MLIR_DEFINE_EXPLICIT_TYPE_ID(T) int mlir::TypeId<T>::id = 0;

namespace mlir {
template <typename T> struct TypeId;
class Dialect;
struct RegisteredOperationName {
  template <typename T> static void insert(Dialect &) { printf("%d ", T::run()); }
};
class Dialect {
protected:
  template <typename... Args> void addOperations() { (RegisteredOperationName::insert<Args>(*this), ...); }
};
} // namespace mlir

// Enough preprocessed text to be worth a base, from a small file.
#define TEN(text) text text text text text text text text text text
TEN(TEN(TEN(TEN(int aFunctionThatIsDeclaredOverAndOverAndNeverCalled(int);))))

#endif
