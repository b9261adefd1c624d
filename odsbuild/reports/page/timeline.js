// The steps of the last build: as bars on a clock, and as tables.

const STEP_STYLES = { compiled: "compiled", skipped: "skipped or spared", generator: "generator", other: "other step", failed: "failed" };
const ROOMY_LANES = 16;
const MOST_ZOOM = 256;

const stepName = (step) => (step.source ? sourceName(step) : step.name);
const stepOutcome = (step) => (step.outcome === "passed" ? "passed through" : step.outcome);

function styleOf(step) {
  if (step.outcome === "failed") return "failed";
  if (["skipped", "spared", "restored"].includes(step.outcome)) return "skipped";
  return { compile: "compiled", pieces: "compiled", batch: "generator" }[step.kind] ?? step.kind;
}

// Each step goes in the first lane that is free, so there are as many lanes as steps ran at once.
function band(steps, seconds, stepOfBar) {
  const ends = [];
  const lanes = steps.map((step) => {
    const free = ends.findIndex((end) => end <= step.start + 0.002);
    const lane = free < 0 ? ends.length : free;
    ends[lane] = step.start + step.seconds;
    return lane;
  });
  const hasLabels = ends.length <= ROOMY_LANES;
  const height = hasLabels ? 22 : Math.max(4, Math.floor((22 * ROOMY_LANES) / ends.length));
  const node = element("div.band");
  node.style.height = `${ends.length * height}px`;
  steps.forEach((step, at) => {
    const bar = element(`div.bar.${styleOf(step)}${step.critical ? ".critical" : ""}`);
    bar.style.cssText = `left:${(100 * step.start) / seconds}%;width:${(100 * step.seconds) / seconds}%;top:${lanes[at] * height}px;height:${height - (hasLabels ? 2 : 1)}px`;
    stepOfBar.set(bar, step);
    node.append(bar);
  });
  // Text is what makes thousands of bars slow, so only those with room for it get any.
  function label(pixelsPerSecond) {
    for (const bar of hasLabels ? node.children : []) {
      const step = stepOfBar.get(bar);
      const text = step.seconds * pixelsPerSecond > 40 ? baseName(stepName(step)) : "";
      if (bar.textContent !== text) bar.textContent = text;
    }
  }
  return { node, label };
}

function ticks(seconds, pixels) {
  const least = (seconds * 90) / pixels;
  const power = 10 ** Math.floor(Math.log10(least));
  const interval = [1, 2, 5, 10].map((factor) => factor * power).find((each) => each >= least);
  return Array.from({ length: Math.ceil(seconds / interval - 0.5) }, (_, at) => {
    const tick = element("span", `${+(at * interval).toFixed(4)} s`);
    tick.style.left = `${(100 * at * interval) / seconds}%`;
    return tick;
  });
}

function timelineCard() {
  const seconds = Math.max(data.status.seconds, 0.01);
  const stepOfBar = new Map();
  const inner = data.steps.filter((step) => step.inner);
  const bands = [data.steps.filter((step) => !step.inner), inner].map((steps) => band(steps, seconds, stepOfBar));
  const axis = element("div.axis");
  const innerBand = inner.length > 0 && [element("div.band-title", "Within those steps"), bands[1].node];
  const sheet = element("div", axis, bands[0].node, innerBand);
  const viewport = Object.assign(element("div.viewport", sheet), { tabIndex: 0, role: "img" });
  viewport.ariaLabel = "The steps of the build over time. The table of all steps has the same.";
  const pointed = element("p.pointed.faint", "Point at a step to see what it is.");
  viewport.onpointerover = (event) => {
    const step = stepOfBar.get(event.target);
    if (!step) return;
    const facts = `: ${stepOutcome(step)}, ${duration(step.seconds)}, from ${duration(step.start)}`;
    pointed.replaceChildren(element("code", stepName(step)), facts, step.critical ? ", on the critical path" : "");
  };
  let zoom = 1;
  const zoomOut = button("button", "Zoom out", () => setZoom(zoom / 2));
  const zoomIn = button("button", "Zoom in", () => setZoom(zoom * 2));
  function setZoom(next) {
    const width = viewport.clientWidth || 1000;
    const middle = (viewport.scrollLeft + width / 2) / zoom;
    zoom = next;
    sheet.style.width = `${100 * zoom}%`;
    axis.replaceChildren(...ticks(seconds, width * zoom));
    for (const each of bands) each.label((width * zoom) / seconds);
    viewport.scrollLeft = middle * zoom - width / 2;
    zoomOut.disabled = zoom === 1;
    zoomIn.disabled = zoom === MOST_ZOOM;
  }
  new ResizeObserver(() => requestAnimationFrame(() => setZoom(zoom))).observe(viewport);
  const used = new Set(data.steps.map(styleOf));
  const keys = Object.entries(STEP_STYLES).filter(([style]) => used.has(style));
  const legend = [...keys, ["critical", "critical path"]].map(([style, words]) => element("span", element(`i.${style}`), words));
  const heading = element("div.row", element("h3", "Timeline"), element("div.legend", legend), element("div", zoomOut, " ", zoomIn));
  return Object.assign(element("div.card", heading, viewport, pointed), { id: "timeline" });
}

function stepTable(steps) {
  const cells = (step) => [element("code", stepName(step)), element("span.word", stepOutcome(step)), duration(step.start), duration(step.seconds)];
  return table(["step", "outcome", ">from", ">took"], steps, cells);
}

function criticalPathCard() {
  const path = data.steps.filter((step) => step.critical);
  const length = duration(sum(path.map((step) => step.seconds)));
  const words = `The longest chain of steps that each need the one before takes ${length}. More cores cannot shorten it.`;
  const card = element("div.card", element("h3", "Critical path"), element("p.faint", words), stepTable(path));
  return path.length > 0 && Object.assign(card, { id: "critical-path" });
}

function allStepsCard() {
  const steps = data.steps.slice().sort((one, other) => other.seconds - one.seconds);
  const texts = steps.map((step) => `${step.name} ${step.source} ${step.piece} ${stepOutcome(step)}`.toLowerCase());
  const results = element("div", stepTable(steps));
  const box = searchBox("Filter by name or outcome", (words) => {
    const found = steps.filter((_, at) => words.every((word) => texts[at].includes(word)));
    results.replaceChildren(found.length ? stepTable(found) : element("p.faint", "No step matches."));
  });
  const heading = element("summary", element("h3", `All ${count(steps.length, "step")}, the longest first`));
  return Object.assign(element("details.card", heading, element("p", box), results), { id: "steps" });
}
