"""Real Bazel. It sets its toolchain up anew for each compiler and mode, so the tests go in that order."""

import os
import shutil

import pytest

from tests.bazel.workspace import DEFAULT, FAST, LOCAL, SANDBOXED, WITHOUT_NAMESPACES
from tests.cxx.headers import op
from tests.cxx.split import dialect
from tests.helpers.projects import run
from tests.helpers.sample import SAMPLE

pytestmark = pytest.mark.xdist_group("bazel")

LAYERING = "--features=layering_check"
DID_NOTHING = "odsbuild: note: did nothing, as "
GENERATORS = """
load("//bazel:mlir.bzl", "generated")
load("//tools/odsbuild:defs.bzl", "odsbuild_tblgen")

odsbuild_tblgen(name = "tblgen", tblgen = "@mlir//:mlir-tblgen", reads = "reads.json")
generated(name = "passes", tblgen = ":tblgen", td_file = "Passes.td", outs = {"Passes.h.inc": "-gen-pass-decls"})
generated(name = "enums", tblgen = ":tblgen", td_file = "Passes.td", outs = {"Enums.h.inc": "-gen-enum-decls"})
cc_library(name = "user", srcs = ["user.cpp", ":passes"], textual_hdrs = [":enums"])
cc_library(name = "other", srcs = ["other.cpp", ":passes"])
filegroup(name = "everything", srcs = [":user", ":other", ":enums"])
"""
PASSES = """\
include "mlir/Pass/PassBase.td"
def Used : Pass<"used"> { let options = [Option<"level", "level", "int", "10", "">]; }
def Idle : Pass<"idle"> { let options = [Option<"level", "level", "int", "20", "">]; }
"""
PASS_USER = """\
namespace std {{ template <typename> class unique_ptr; }}
namespace mlir {{ class Pass; }}
#define GEN_PASS_DECL
#include "{package}/Passes.h.inc"
int level() {{ return {name}Options().level; }}
"""
TOOLCHAIN = """
load(":config.bzl", "config")

config(name = "config")
filegroup(name = "files", srcs = glob(["*.sh", "bin/*"]) + ["//tools/odsbuild:launch-cxx.sh"])
filegroup(name = "none")
cc_toolchain(
    name = "tools", toolchain_config = ":config", all_files = ":files", compiler_files = ":files",
    linker_files = ":files", dwp_files = ":none", objcopy_files = ":none", strip_files = ":none",
)
toolchain(name = "own", toolchain = ":tools", toolchain_type = "@bazel_tools//tools/cpp:toolchain_type")
"""
TOOLCHAIN_CONFIG = """
load("@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl", "tool_path")

def _config(ctx):
    names = ["ar", "cpp", "ld", "nm", "objdump", "strip"]
    others = [tool_path(name = name, path = "/usr/bin/" + name) for name in names]
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx, toolchain_identifier = "own", target_system_name = "local", target_cpu = "k8", target_libc = "local",
        compiler = "clang", cxx_builtin_include_directories = ["/usr", "CLANG_PREFIX"],
        tool_paths = [tool_path(name = "gcc", path = "wrapper.sh")] + others,
    )

config = rule(implementation = _config, provides = [CcToolchainConfigInfo])
"""


def skips_only_what_an_edit_leaves_alone(package, compiler, *flags):
    package.build(*flags)
    assert (package.work(), package.run()) == ((3, 0), 12)
    package.edit(IdleOp=op(4, description="It waits."))
    done = package.build(*flags)
    assert package.work() == (0, 2) and not done.actions["CppLink"]
    package.edit(AddOp=op(5))
    package.build(*flags)
    assert (package.work(), package.run()) == ((1, 1), 52)
    if compiler:
        package.assert_plain_objects(compiler, *flags)


def with_generators(package):
    package.write("BUILD", GENERATORS)
    package.write("Passes.td", PASSES)
    package.write("reads.json", '{"tools": {}}')
    for source, name in (("user", "Used"), ("other", "Idle")):
        package.write(f"{source}.cpp", PASS_USER.format(package=package.name, name=name))


@pytest.mark.parametrize("strategy", [SANDBOXED, WITHOUT_NAMESPACES, LOCAL], ids=["sandboxed", "wrapped", "local"])
def test_gcc_compiles_only_the_users_of_an_op(package, gcc, strategy):
    package.turn_on("--compiler", gcc)
    skips_only_what_an_edit_leaves_alone(package, gcc, DEFAULT, strategy)


def test_an_undeclared_header_is_refused_after_a_skip(package, gcc):
    package.turn_on("--compiler", gcc)
    package.write("Extra.h", "#pragma once\n")
    package.replace("add.cpp", "int add", '#include "Extra.h"\nint add')
    package.replace("BUILD", '["add.cpp"]', '["add.cpp", "Extra.h"]')
    package.build(DEFAULT, target="add")
    package.replace("BUILD", '["add.cpp", "Extra.h"]', '["add.cpp"]')
    package.edit(IdleOp=op(4))
    assert "undeclared inclusion" in package.build(DEFAULT, LOCAL, target="add", status=1).printed
    assert package.work() == (0, 1)
    assert "Extra.h: No such file" in package.build(DEFAULT, SANDBOXED, target="add", status=1).printed


def test_generators_go_through_the_cache_and_the_reports_name_the_record(package, gcc, mlir, ask, read):
    package.turn_on("--compiler", gcc, "--rules", "tools/odsbuild")
    with_generators(package)
    package.build(DEFAULT, target="everything")
    assert package.count("generate.ran") == 2
    package.replace("Passes.td", '"10"', '"11"')
    package.build(DEFAULT, target="everything")
    assert (package.count("generate.ran"), package.count("generate.spared"), package.work()) == (1, 1, (1, 1))
    plain = [mlir.tblgen, "-gen-pass-decls", f"-I{mlir.include_dirs[0]}", f"{package.name}/Passes.td"]
    assert package.output("Passes.h.inc").read_bytes() == run(plain, package.workspace).stdout

    inside = package.workspace / package.name
    status = ask(inside, "status")
    assert [status["objects"][each] for each in ("compiled", "skipped", "total")] == [1, 1, 2]
    assert [cause["name"] for group in status["groups"] for cause in group["causes"]] == ["Used"]
    told = read(package.workspace, "explain", f"{package.name}/user.cpp", "Passes.h.inc")
    assert "Used changed in bazel-out/" in told and "records that it depends on changed" in told
    assert "sandbox" not in told and "edited since" not in told
    assert len(ask(inside, "explain", "Used")["objects"]) == 1
    doctor = ask(inside, "doctor")
    assert {each["name"] for each in doctor["findings"] if each["status"] in ("warning", "error")} == set()
    assert [each["level"] for part in ("generators", "compiles") for each in doctor["coverage"][part]] == [
        "records",
        "sliced",
    ]
    assert "only Bazel builds this tree" in run(["odsbuild", "build"], inside, status=2).text

    package.replace("Passes.td", '"11"', '"10"')
    package.build(DEFAULT, target="everything")
    assert (package.count("generate.ran"), package.work()) == (0, (0, 2))
    package.replace("Passes.td", "def Idle :", "def Idle : Missing,")
    assert "Couldn't find class 'Missing'" in package.build(DEFAULT, target="everything", status=1).printed
    assert ask(inside, "status")["ending"] == "failed"
    package.write("Passes.td", PASSES)
    package.write("reads.json", '{"tools": 1}')
    assert f"{inside}/reads.json" in package.build(DEFAULT, target="passes", status=1).printed
    done = package.build(DEFAULT, "--define=odsbuild_tblgen_launcher=/elsewhere/odsbuild-tblgen", target="passes")
    assert f"{DID_NOTHING}/elsewhere" in done.printed and not package.counters
    assert package.output("Passes.h.inc").read_bytes() == run(plain, package.workspace).stdout


def test_without_a_writable_cache_the_build_works_and_says_so(package, gcc, cache_dir, monkeypatch, read):
    (cache_dir / "file").touch()
    monkeypatch.setenv("ODSBUILD_CACHE_DIR", str(cache_dir / "file/cache"))
    package.turn_on("--compiler", gcc, "--rules", "tools/odsbuild")
    with_generators(package)
    done = package.build(DEFAULT, target="everything")
    assert done.printed.count(f"{DID_NOTHING}the cache {cache_dir}/file/cache") == 4
    assert "could not write to the cache" in read(package.workspace, "doctor")


@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_fast_mode_keeps_its_base_and_its_parts_between_sandboxes(package, request, require, family):
    package.turn_on("--compiler", request.getfixturevalue(family))
    flags = [FAST, LAYERING, "--copt=-g", "--copt=-DHEAVY", "--strip=never"]
    skips_only_what_an_edit_leaves_alone(package, None, *flags)
    assert (package.count("cxx.base.used"), package.count("cxx.base.made")) == (1, 0), package.counters
    assert not package.count("cxx.fallback")
    commands = ["-ex", "break toy::AddOp::value", "-ex", "run", "-ex", "list"]
    listed = run([require("gdb"), "-batch", *commands, package.output("app")], package.workspace).text
    assert "static int value() { return 5; }" in listed
    if family == "clang":
        refuses_a_header_of_an_indirect_dependency(package, *flags)


def test_a_definitions_file_is_split_and_keeps_its_pieces_between_sandboxes(package, clang, tmp_path, ask):
    package.turn_on("--compiler", clang)
    small = dialect.SmallDialect(tmp_path, clang)

    def build(first_value):
        small.ops = {f"N{number}Op": "beside()" if number else first_value for number in range(24)}
        small.generate()
        for name, generated in (("Ops.txt", "Ops.h.inc"), ("Defs.txt", "Ops.cpp.inc")):
            package.write(name, (small.build / "gen/Toy" / generated).read_text())
        package.build(FAST, LAYERING)
        assert package.count("cxx.split") == 1, package.counters
        assert run([package.output("app")]).text.startswith(f"N0Op={first_value} N1Op=9 ")
        return package.work()

    package.write("include/Toy/Prelude.h", dialect.PRELUDE)
    package.write("Beside.h", "#pragma once\ninline int beside() { return 9; }\n")
    includes = '#include "Beside.h"\n#include "Toy/Ops.h"\n'
    package.write("main.cpp", includes + dialect.DEFINITIONS + dialect.REGISTRATION)
    package.replace("BUILD", '["main.cpp"], deps = [":add", ":mul"]', '["main.cpp", "Beside.h"], deps = [":ops"]')
    assert (build("1"), build("2")) == ((3, 0), (1, 2))
    assert "/sandbox/" not in str(ask(package.workspace, "explain"))


def refuses_a_header_of_an_indirect_dependency(package, *flags):
    """The same text passes, is skipped, and fails once only its module maps have changed."""
    refusal = "depend on a module exporting 'Library.h'"
    package.replace("add.cpp", "int add", '#include "Library.h"\nint add')
    assert refusal in (printed := package.build(*flags, target="add", status=1).printed), printed
    package.replace("BUILD", '["add.cpp"], deps = [', '["add.cpp"], deps = ["@library", ')
    package.build(*flags, target="add")
    package.edit(IdleOp=op(6))
    package.build(*flags, target="add")
    assert package.work() == (0, 1)
    package.replace("BUILD", '["add.cpp"], deps = ["@library", ', '["add.cpp"], deps = [')
    assert refusal in (printed := package.build(*flags, target="add", status=1).printed), printed


def test_fast_objects_stay_out_of_bazels_cache(package, clang, tmp_path):
    package.turn_on("--compiler", clang)
    for config, is_shared in ((FAST, False), (DEFAULT, True)):
        shared = tmp_path / config.partition("=")[2]
        package.build(config, f"--disk_cache={shared}", target="add")
        (made,) = package.output("_objs/add").glob("*.o")
        assert any(path.read_bytes() == made.read_bytes() for path in shared.glob("cas/*/*")) == is_shared
    (action,) = package.actions(DEFAULT, target="add")
    assert "no-remote-exec" in {each["key"] for each in action["executionInfo"]}


@pytest.mark.parametrize("strategy", [SANDBOXED, LOCAL], ids=["sandboxed", "local"])
def test_clang_skips_under_layering_check_whose_errors_still_come(package, clang, strategy):
    package.turn_on("--compiler", clang)
    skips_only_what_an_edit_leaves_alone(package, clang, DEFAULT, LAYERING, strategy)
    refuses_a_header_of_an_indirect_dependency(package, DEFAULT, LAYERING, strategy)


def test_a_toolchain_of_the_projects_own(package, clang):
    """Its compiler is an input, and so has another path in each sandbox."""
    package.turn_on("--own-toolchain", "--rules", "tools/odsbuild")
    package.replace("mul.cpp", "const char *built", "// ")  # This toolchain does not redact the date.
    package.write("toolchain/BUILD", TOOLCHAIN)
    package.write("toolchain/config.bzl", TOOLCHAIN_CONFIG.replace("CLANG_PREFIX", clang.rsplit("/", 2)[0]))
    start = f'#!/bin/sh\nexec tools/odsbuild/launch-cxx.sh {package.name}/toolchain/bin/clang "$@"\n'
    wrapper = package.write("toolchain/wrapper.sh", start)
    wrapper.chmod(0o755)
    wrapper.with_name("bin").mkdir()
    os.symlink(clang, wrapper.with_name("bin") / "clang")
    own = [f"--extra_toolchains=//{package.name}/toolchain:own", "--repo_env=BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN=1"]
    skips_only_what_an_edit_leaves_alone(package, clang, DEFAULT, *own)

    # As on a remote executor, the action has its inputs and nothing of odsbuild's.
    package.edit(AddOp=op(6))
    done = package.build(DEFAULT, *own, "--action_env=ODSBUILD_CXX_LAUNCHER=/elsewhere/odsbuild-cxx")
    assert (done.printed.count(DID_NOTHING), package.work(), package.run()) == (3, (0, 0), 62)
    package.edit(AddOp=op(7))
    done = package.build(*own)
    assert (done.printed.count("odsbuild:"), package.work(), package.run()) == (0, (0, 0), 72)


def test_the_sample(package, clang, exhaustive, tmp_path):
    """Its generators and its emitter. With --exhaustive, the whole tool in both modes."""
    workspace = package.workspace
    for name in ("emitters", "include", "src"):
        shutil.copytree(SAMPLE / name, workspace / name)
    shutil.copy(SAMPLE / "BUILD.bazel", workspace)
    package.turn_on("--compiler", clang, "--rules", "tools/odsbuild")
    package.name = ""
    for config in (FAST, DEFAULT) if exhaustive else ():
        package.build(config, target="calc-opt")
        assert package.work()[0] >= 3 and not package.count("cxx.fallback")
        folded = run([package.output("calc-opt"), SAMPLE / "examples/fold.mlir", "--canonicalize"]).text
        assert "calc.constant 49" in folded
    package.build(DEFAULT, "//:Passes", target="calc-ops")
    assert "calc.add" in run([package.output("calc-ops")]).text
