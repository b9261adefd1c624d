"""Random edits to .td files. Each works on the text alone, so none leans on the code under test."""

import re

RECORD = re.compile(r"^(?:def|class) (\w+)[^;{]*(?:;|\{(?:[^\n]*\}$|.*?^\}))\n", re.MULTILINE | re.DOTALL)
TRAITS = ["Commutative", "IsolatedFromAbove", "AffineScope", "MemRefsNormalizable"]
INCLUDES = ["mlir/IR/EnumAttr.td", "mlir/Interfaces/InferTypeOpInterface.td", "mlir/Interfaces/CastInterfaces.td"]
ADDITIONS = [
    "// note {n}",
    "class Plain{n} {{ int n = {n}; }}",
    'def Spare{n} {{ Pred check = CPred<"spare{n}()">; }}',
    'def Added{n}Op : Op<{dialect}, "added{n}"> {{ let arguments = (ins I32:$x); }}',
    'def Added{n}Op : Op<{dialect}, "added{n}"> {{ let arguments = (ins TypedArrayAttrBase<I8Attr, "{n}">:$x); }}',
    'def : Op<{dialect}, "nameless{n}">;',
    'include "mlir/IR/AttrTypeBase.td"\ndef Added{n}Type : TypeDef<{dialect}, "Added{n}"> {{ let mnemonic = "a{n}"; }}',
    'include "mlir/IR/EnumAttr.td"\nclass Hold{n} {{ EnumInfo e = I32Enum<"Held{n}", "", [I32EnumCase<"a", 0>]>; }}',
    'def Added{n}Interface : OpInterface<"Added{n}">;',
    'foreach i = [1, 2] in def Looped{n}_#i : Op<{dialect}, "looped{n}_" # i>;',
    'def Seeker{n}Op : Op<{dialect}, !if(!exists<Pred>("Switch" # "On"), "on{n}", "off{n}")>;',
    'def SwitchOn : CPred<"true">;',
    'def Old{n} : Deprecated<"old">;\ndef User{n} {{ Deprecated used = Old{n}; }}',
    'defvar text{n} = "" # CPred<"{n}">;\ndef Sized{n}Op : Op<{dialect}, "sized{n}_" # !substr(text{n}, 10)>;',
    "#define WIDE",
]
BREAKAGES = ["def", "def Bad : NoSuchClass;", 'include "Missing.td"', '"open', "#endif", 'assert 0, "no";']


class Editor:
    """`files` maps names to text. `pick` chooses one of a list, as hypothesis or a seeded generator directs."""

    def __init__(self, files, dialect, pick):
        self.files, self.flags, self.dialect, self.pick = dict(files), [], dialect, pick
        self.history = []
        self.count = 0

    def step(self):
        """Make one edit, and return its name."""
        edits = [self.add] * 4 + [self.reword] * 3 + [self.delete, self.rename, self.reorder, self.move]
        edits += [self.change_traits, self.change_includes, self.guard, self.change_flags, self.enclose]
        edit = self.pick([*edits, self.shadow, self.spoil, self.go_back])
        self.history.append((dict(self.files), list(self.flags)))
        self.count += 1
        edit(self.pick(sorted(self.files)))
        return edit.__name__

    def undo(self):
        self.files, self.flags = self.history.pop()

    def _splice(self, name, span, text):
        self.files[name] = self.files[name][: span[0]] + text + self.files[name][span[1] :]

    def _some(self, name, pattern):
        matches = list(re.finditer(pattern, self.files[name]))
        return matches[self.pick(range(len(matches)))] if matches else None

    def _insert(self, name, text):
        record = self._some(name, RECORD)
        at = record.end() if record else len(self.files[name])
        self._splice(name, (at, at), f"{text}\n")

    def _take(self, name):
        record = self._some(name, RECORD)
        if record:
            self._splice(name, record.span(), "")
        return record[0] if record else ""

    def add(self, name):
        self._insert(name, self.pick(ADDITIONS).format(n=self.count, dialect=self.dialect))

    def reword(self, name):
        if place := self._some(
            name, r'summary = "|description = \[\{|Declaration = \[\{|cppNamespace = "::|mnemonic = "'
        ):
            self._splice(name, place.span(), f"{place[0]}w{self.count}")

    def delete(self, name):
        self._take(name)

    def rename(self, name):
        if record := self._some(name, RECORD):
            pattern = rf"\b{record[1]}\b"
            self.files = {file: re.sub(pattern, f"{record[1]}R", text) for file, text in self.files.items()}

    def reorder(self, name):
        self._insert(name, self._take(name))

    def move(self, name):
        self._insert(self.pick(sorted(self.files)), self._take(name))

    def change_traits(self, name):
        if place := self._some(name, r'Op<\s*(?:"\w+"|mnemonic),[^\[>]*\['):
            self._splice(name, place.span(), f"{place[0]}{self.pick(TRAITS)}, ")

    def change_includes(self, name):
        line = self._some(name, r'(?m)^include ".*"\n')
        if line and self.pick([True, False]):
            self._splice(name, line.span(), "")
        else:
            self._insert(name, f'include "{self.pick(INCLUDES)}"')

    def guard(self, name):
        if record := self._some(name, RECORD):
            self._splice(name, record.span(), f"#{self.pick(['ifdef', 'ifndef'])} WIDE\n{record[0]}#endif\n")

    def enclose(self, name):
        if record := self._some(name, RECORD):
            self._splice(name, record.span(), f'let summary = "s{self.count}" in {{\n{record[0]}}}\n')

    def change_flags(self, _):
        flag = self.pick(["-DWIDE", "-on-deprecated=error"])
        self.flags = sorted({*self.flags} ^ {flag})

    def shadow(self, name):
        """Puts a copy into the include directory that is searched first, or takes one away."""
        if name.startswith("first/"):
            del self.files[name]
        else:
            self.files[name.replace("include/", "first/", 1)] = self.files[name].replace('summary = "', 'summary = "x')

    def spoil(self, name):
        self._insert(name, self.pick(BREAKAGES))

    def go_back(self, _):
        files, flags = self.history[self.pick(range(len(self.history)))]
        self.files, self.flags = dict(files), list(flags)
