// As little as gen-pass-decls needs, so that the stored documents stay small.
class Number<string name, string initial> {
  string cppName = name;
  string argument = name;
  string type = "int";
  string defaultValue = initial;
  string description = "";
  string additionalOptFlags = "";
}

class PassBase<string name, list<Number> numbers> {
  string argument = name;
  string baseClass = "::mlir::Pass";
  string summary = "";
  string description = "";
  string constructor = "";
  list<string> dependentDialects = [];
  list<Number> options = numbers;
  list<Number> statistics = [];
}
