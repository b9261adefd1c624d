// The steps of the last build, as tables.

const stepName = (step) => (step.source ? sourceName({ ...step, piece: step.pieces ? "join" : step.piece }) : step.name);
const stepOutcome = (step) => (step.outcome === "passed" ? "passed through" : step.outcome);

// What a step is, where a plain build has no such step.
function stepNote(step) {
  if (step.pieces) return `Links the file's ${step.pieces} pieces into one object.`;
  if (step.piece) return step.piece === "rest" ? "The hand-written part of a split file." : "Some ops of a split file.";
  if (step.outcome === "skipped") return "The time went into finding that the object stays the same.";
  return { batch: "odsbuild's own step, to bring generated files up to date.", pieces: "odsbuild's own step, for a file that is compiled in pieces." }[step.kind];
}

function stepTable(steps, hasNotes) {
  const cells = (step) => [
    [pathCode(stepName(step)), hasNotes && stepNote(step) && element("div.faint.small", stepNote(step))],
    element(step.outcome === "failed" ? "span.word.bad" : "span.word", stepOutcome(step)), duration(step.start), duration(step.seconds),
  ];
  return table(["step", "outcome", ">from", ">took"], steps, cells);
}

function criticalPathCard() {
  const path = data.steps.filter((step) => step.critical);
  const length = duration(sum(path.map((step) => step.seconds)));
  const words = `The longest chain of steps that each need the one before takes ${length}. More cores cannot shorten it.`;
  const card = element("div.card", element("h3", "Critical path"), element("p.faint", words), stepTable(path, true));
  return path.length > 0 && Object.assign(card, { id: "critical-path" });
}

function allStepsCard() {
  const steps = data.steps.slice().sort((one, other) => other.seconds - one.seconds);
  const texts = steps.map((step) => `${step.name} ${stepName(step)} ${stepOutcome(step)}`.toLowerCase());
  const results = element("div", stepTable(steps));
  const box = searchBox("Filter by name or outcome", (words) => {
    const found = steps.filter((_, at) => words.every((word) => texts[at].includes(word)));
    results.replaceChildren(found.length ? stepTable(found) : element("p.faint", "No step matches."));
  });
  const heading = element("summary", element("h3", `All ${count(steps.length, "step")}, the longest first`));
  return Object.assign(element("details.card", heading, element("p", box), results), { id: "steps" });
}
