"""A tblgen that goes through odsbuild's cache under --config=odsbuild, and is the plain tool otherwise."""

def _quoted(text):
    return "'" + text.replace("'", "'\\''") + "'"

def _option(name, file):
    return '--odsbuild-%s="$runfiles"/%s' % (name, _quoted(file.short_path))

def _odsbuild_tblgen(ctx):
    script = ctx.actions.declare_file(ctx.label.name)
    options = [_option("reads", file) for file in ctx.files.reads]
    options += [_option("emitter", file) for file in ctx.files.emitters]
    ctx.actions.expand_template(
        template = ctx.file._template,
        output = script,
        is_executable = True,
        substitutions = {
            "@LAUNCHER@": _quoted(ctx.var.get("odsbuild_tblgen_launcher", "")),
            "@OPTIONS@": " ".join(options),
            "@TOOL@": _quoted(ctx.executable.tblgen.short_path),
            "@WORKSPACE@": _quoted(ctx.workspace_name),
        },
    )
    runfiles = ctx.runfiles([ctx.executable.tblgen] + ctx.files.reads + ctx.files.emitters)
    return [DefaultInfo(executable = script, runfiles = runfiles.merge(ctx.attr.tblgen[DefaultInfo].default_runfiles))]

odsbuild_tblgen = rule(
    implementation = _odsbuild_tblgen,
    doc = "Give this to a gentbl rule as its `tblgen`.",
    executable = True,
    attrs = {
        "tblgen": attr.label(
            doc = "The real tool.",
            mandatory = True,
            executable = True,
            allow_files = True,
            # The gentbl rule has already chosen the configuration.
            cfg = "target",
        ),
        "reads": attr.label(
            doc = "Declares what the generators of your own tblgen read.",
            allow_single_file = [".json"],
        ),
        "emitters": attr.label_list(
            doc = "The files of emitters in Python. With any, the target runs only those, and needs odsbuild.",
            allow_files = [".py"],
        ),
        "_template": attr.label(default = Label(":launch-tblgen.sh"), allow_single_file = True),
    },
)
