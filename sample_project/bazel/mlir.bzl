"""An installed MLIR as an external repository, and a rule that runs its generators.

A project that builds LLVM with Bazel has @llvm-project and its gentbl_cc_library instead.
"""

_TARGETS = """
package(default_visibility = ["//visibility:public"])

exports_files(["mlir-tblgen"])

filegroup(
    name = "td_files",
    srcs = glob(["include/mlir/**/*.td"]),
)

cc_library(
    name = "mlir",
    hdrs = glob(["include/**/*.h", "include/**/*.inc", "include/**/*.def"]),
    includes = ["include"],
    linkopts = ["-L{prefix}/lib", "-Wl,-rpath,{prefix}/lib", "-lMLIR", "-lLLVM"],
)
"""

def _installed_mlir(ctx):
    prefix = ctx.os.environ.get("MLIR_PREFIX", "/usr/lib/llvm-22")
    if not ctx.path(prefix + "/include/mlir").exists:
        fail("%s holds no MLIR. Name one with --repo_env=MLIR_PREFIX=DIR." % prefix)
    for name in ["llvm", "llvm-c", "mlir", "mlir-c"]:
        ctx.symlink(prefix + "/include/" + name, "include/" + name)
    ctx.symlink(prefix + "/bin/mlir-tblgen", "mlir-tblgen")
    ctx.file("BUILD", _TARGETS.format(prefix = prefix))

installed_mlir = repository_rule(implementation = _installed_mlir, environ = ["MLIR_PREFIX"], local = True)

def _generated(ctx):
    directories = ctx.attr.includes + [ctx.label.workspace_root or ".", ctx.file.td_file.dirname or "."]
    search = [word for path in directories for place in [path, ctx.bin_dir.path + "/" + path] for word in ["-I", place]]
    for out, options in zip(ctx.outputs.outs, ctx.attr.options):
        ctx.actions.run(
            executable = ctx.executable.tblgen,
            arguments = options.split(" ") + [ctx.file.td_file.path] + search + ["-o", out.path],
            inputs = [ctx.file.td_file] + ctx.files.td_srcs,
            outputs = [out],
            mnemonic = "TdGenerate",
            use_default_shell_env = True,
        )

_generated_rule = rule(
    implementation = _generated,
    attrs = {
        "tblgen": attr.label(executable = True, allow_files = True, cfg = "exec"),
        "td_file": attr.label(allow_single_file = True),
        "td_srcs": attr.label_list(allow_files = True),
        "includes": attr.string_list(),
        "options": attr.string_list(),
        "outs": attr.output_list(),
    },
)

def generated(name, outs, td_srcs = [], includes = [], **attributes):
    """Runs `tblgen` on `td_file`. `outs` maps each output to its options."""
    _generated_rule(
        name = name,
        outs = outs.keys(),
        options = outs.values(),
        td_srcs = td_srcs + ["@mlir//:td_files"],
        includes = includes + [Label("@mlir").workspace_root + "/include"],
        **attributes
    )
