// The last build in a few figures, its failures and its causes.

const ENDINGS = { failed: "The build failed", interrupted: "The build was interrupted", running: "The build was still running" };
// By its name in the counts: a word, its meaning, and whether it is shown even if there is none.
const FILE_OUTCOMES = {
  compiled: ["compiled", "the compiler ran, on the file or on a piece of it", true],
  passed: ["passed through", "odsbuild left the command to the compiler"],
  skipped: ["skipped", "the build asked for it, but nothing that it uses had changed", true],
  failed: ["failed", "the compiler refused it"],
  untouched: ["untouched", "the build did not ask for it", true],
};
const OUTPUT_OUTCOMES = {
  ran: ["generated", "its generator ran", true],
  restored: ["restored", "it was due, and the cache held the result", true],
  spared: ["spared", "its files changed, but no record that it depends on", true],
  failed: ["failed", "its generator failed"],
  untouched: ["untouched", "the build had no work for it", true],
  never_built: ["never built", "a default target needs it"],
  unneeded: ["not needed", "it was never built, and no default target needs it"],
};

const ownSeconds = (work) => Math.max(work.cpu_seconds - work.compiler_cpu_seconds, 0);

function figure(value, caption, style = "") {
  return element("div.card", element(`b${style}`, value), element("span.faint", caption));
}

function figures(status) {
  const { objects, seconds, compiler_cpu_seconds, saved_cpu_seconds, skips, longest } = status;
  return element("div.figures",
    figure(duration(seconds), "on the clock"),
    longest && figure(duration(longest.seconds), ["for the longest step, ", element("code", baseName(stepName(longest))), ` (${stepOutcome(longest)})`]),
    objects.total > 0 && figure(duration(compiler_cpu_seconds), `of CPU time in the compiler, and ${duration(ownSeconds(status))} in odsbuild`),
    skips > 0 && figure(duration(saved_cpu_seconds), "of the compiler's CPU time saved by skips", ".good"),
  );
}

// Each file or output of the tree stands in one row.
function countsCard(id, noun, { total, ...counts }, outcomes) {
  counts.untouched = total - sum(Object.values(counts));
  const shown = Object.entries(outcomes).filter(([outcome, [, , isAlways]]) => isAlways || counts[outcome] > 0);
  const rows = shown.map(([outcome, [word, meaning]]) => [
    element("b.number", grouped(counts[outcome])),
    element("div", element(outcome === "failed" ? "span.bad" : "span", word), ": ", element("span.faint.small", meaning)),
  ]);
  return total > 0 && Object.assign(element("div.card", element("h3", count(total, noun)), element("div.counts", rows)), { id });
}

function troubleCard({ ending, failures, unfinished, never_built, outdated }) {
  const names = (paths) => some(paths, 5, (path) => pathCode(short(path)));
  const byError = new Map(failures.map((step) => [step.error, []]));
  for (const step of failures) byError.get(step.error).push(stepName(step));
  const errors = [...byError].map(([error, steps]) => element("div", element("p", "Failed: ", names(steps)), element("pre.quote", short(error).trimEnd())));
  const lists = {
    "Failed or never started: ": unfinished,
    "Never built: ": never_built,
    "Edited since: ": outdated.filter((path) => path.startsWith("/")),
    "Not built since, or failed: ": outdated.filter((path) => !path.startsWith("/")),
  };
  const parts = [
    ENDINGS[ending] && element("h3.bad", ENDINGS[ending]),
    ...errors.slice(0, 3),
    errors.length > 3 && element("details", element("summary.link", count(errors.length - 3, "more error")), errors.slice(3)),
    ...Object.entries(lists).map(([words, paths]) => paths.length > 0 && element("p", words, names(paths))),
  ];
  return parts.some(Boolean) && Object.assign(element(ENDINGS[ending] ? "div.card.alarm" : "div.card", parts), { id: "trouble" });
}

function causesCard(groups) {
  const cause = (each) => {
    if (each.kind === "record") return recordLink(each);
    return each.kind === "other" ? each.name : pathCode(each.kind === "file" ? short(each.file) : each.name);
  };
  const cells = (group) => [
    [some(group.causes, 3, cause), element("div.faint.small", some(group.sources.length ? group.sources : group.outputs, 3, baseName))],
    grouped(group.outputs.length), grouped(group.objects.length),
    duration(group.compiler_cpu_seconds), duration(ownSeconds(group)),
  ];
  const words = "CPU time for these files: the compiler's, which is what a record's cost counts, and odsbuild's own for preprocessing, checks, bases and failed attempts.";
  const body = groups.length
    ? [table(["cause", ">outputs", ">files", ">compiler", ">odsbuild"], groups, cells, 5), element("p.faint.small", words)]
    : element("p.faint", "Nothing was generated or compiled.");
  return Object.assign(element("div.card", element("h3", "Why"), body), { id: "causes" });
}
