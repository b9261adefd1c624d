"""Each edit of the MLIR workload, against what the build then did. `--exhaustive` takes all of its outputs."""

from benchmarks.workload import EDITS, lay_out


def test_explain_names_the_record_and_affected_foresaw_the_outputs(tmp_path, mlir, require, exhaustive, ask):
    require("ninja")
    lay_out(tmp_path, mlir, only="" if exhaustive else "/Arith/")
    # Its ops have the trait that one edit is to.
    extra = '[[target]]\ninput = "include/mlir/Dialect/SCF/IR/SCFOps.td"\noutputs."scf.inc" = "gen-op-decls"\n'
    with open(tmp_path / "odsbuild.toml", "a") as project_file:
        project_file.write(extra)
    ask(tmp_path, "build")
    for title, edit in EDITS.items():
        by_file = ask(tmp_path, "affected", f"include/{edit.file}")
        edit.apply(tmp_path)
        result = ask(tmp_path, "build")
        met = {output for outputs in result["outcomes"].values() for output in outputs}
        assert met == {output["output"] for output in by_file["outputs"]}, title
        explained = [output for output in ask(tmp_path, "explain")["outputs"] if output["output"] in met]
        if edit.record is None:
            assert {(output["outcome"], output["cause"]) for output in explained} == {("spared", "layout")}
            continue
        for output in explained:
            (record,) = output["unrelated"] if output["outcome"] == "spared" else output["records"]
            assert record["name"].startswith(edit.record), title
        foreseen = {output["output"] for output in ask(tmp_path, "affected", record["name"])["outputs"]}
        assert set(result["changed"]) <= foreseen == met - set(result["outcomes"]["spared"]), title
        assert result["changed"] or edit.record == "Unused", title
