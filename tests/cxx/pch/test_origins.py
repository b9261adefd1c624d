from odsbuild.cxx.inputs.origins import LIBRARY, OWN, STANDARD, HeaderOrigins

FILES = [
    "repo/.git",
    "repo/llvm/mlir/include/mlir/IR/Operation.h",
    "repo/llvm/llvm/include/llvm/ADT/StringRef.h",
    "repo/build/tools/mlir/include/mlir/IR/BuiltinOps.h.inc",
]
SEARCHED = [
    ("-I", "repo/include"),
    ("-I", "repo/build/include"),
    ("-I", "repo/llvm/mlir/include"),
    ("-I", "repo/llvm/llvm/include"),
    ("-I", "repo/build/tools/mlir/include"),
    ("-isystem", "repo/third_party"),
    ("-isystem", "repo/build/generated"),
    ("-I", "elsewhere/include"),
]


def origins_for(root, source):
    for name in FILES:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    searched = [(option, str(root / directory)) for option, directory in SEARCHED]
    origins = HeaderOrigins(str(root / source), str(root / "repo/build"), searched, [str(root / "usr/include")])
    return lambda name: origins.of(str(root / name))


def test_a_project_that_builds_llvm_as_a_part_of_itself(tmp_path):
    origin_of = origins_for(tmp_path, "repo/lib/Pass.cpp")
    expected = {
        "repo/lib/Detail.h": OWN,
        "repo/include/mlir/Dialect/Mine/Ops.h": OWN,
        "repo/build/include/Mine/Ops.h.inc": OWN,
        "repo/build/generated/Version.h": OWN,
        "repo/llvm/mlir/include/mlir/IR/Builders.h": LIBRARY,
        "repo/build/tools/mlir/include/mlir/IR/BuiltinOps.h.inc": LIBRARY,
        "repo/third_party/json/json.h": LIBRARY,
        "elsewhere/include/other.h": LIBRARY,
        "usr/include/bits/types.h": STANDARD,
        "usr/include/mlir/IR/Builders.h": LIBRARY,
    }
    assert {name: origin_of(name) for name in expected} == expected


def test_mlirs_headers_are_the_own_ones_of_its_files(tmp_path):
    origin_of = origins_for(tmp_path, "repo/llvm/mlir/lib/IR/Builders.cpp")
    assert origin_of("repo/llvm/mlir/include/mlir/IR/Builders.h") == OWN
    assert origin_of("repo/llvm/llvm/include/llvm/ADT/StringRef.h") == LIBRARY
