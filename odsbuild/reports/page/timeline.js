// The steps of the last build, as bars on a clock.

const STEP_STYLES = { compiled: "compiled", skipped: "skipped, spared or restored", generator: "generator", other: "other step", failed: "failed" };
const ROOMY_LANES = 16;
const MOST_ZOOM = 1024;
const LEAST_LABEL_PIXELS = 28;

// A piece's name comes first, as the end of a label may be cut off.
const barName = (step) => (step.piece ? `${step.piece} of ${baseName(step.source)}` : baseName(stepName(step)));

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
  const height = ends.length <= ROOMY_LANES ? 22 : 16;
  const node = element("div.band");
  node.style.cssText = `height:${ends.length * height}px;line-height:${height - 2}px`;
  steps.forEach((step, at) => {
    const bar = element(`div.bar.${styleOf(step)}${step.critical ? ".critical" : ""}`);
    bar.style.cssText = `left:min(${(100 * step.start) / seconds}%,100% - ${step.outcome === "failed" ? 10 : 2}px);width:${(100 * step.seconds) / seconds}%;top:${lanes[at] * height}px;height:${height - 2}px`;
    stepOfBar.set(bar, step);
    node.append(bar);
  });
  return node;
}

// Text is what makes thousands of bars slow, so only those with room in view get any. It starts where the view does.
function labelBars(stepOfBar, pixelsPerSecond, left, right) {
  for (const [bar, step] of stepOfBar) {
    const start = step.start * pixelsPerSecond;
    const room = Math.min(start + step.seconds * pixelsPerSecond, right) - Math.max(start, left);
    const text = room > LEAST_LABEL_PIXELS ? barName(step) : "";
    if (bar.textContent !== text) bar.textContent = text;
    if (text) bar.style.textIndent = `${4 + Math.max(0, left - start)}px`;
  }
}

function ticks(seconds, pixelsPerSecond, left, right) {
  const least = 90 / pixelsPerSecond;
  const power = 10 ** Math.floor(Math.log10(least));
  const interval = [1, 2, 5, 10].map((factor) => factor * power).find((each) => each >= least);
  const [first, last] = [left, right - 40].map((pixels) => Math.floor(pixels / pixelsPerSecond / interval));
  return Array.from({ length: last - first + 1 }, (_, at) => {
    const time = (first + at) * interval;
    const tick = element("span", `${+time.toFixed(6)} s`);
    tick.style.left = `${(100 * time) / seconds}%`;
    return tick;
  });
}

// Makes the sheet in a viewport wider, round the place that was last pointed at or clicked. Returns its buttons.
function zoomable(viewport, sheet, redraw) {
  const marker = sheet.appendChild(Object.assign(element("div.marker"), { hidden: true }));
  let zoom = 1;
  let mark = null; // as a share of the sheet's width
  let isPinned = false;
  function markAt(event) {
    const box = sheet.getBoundingClientRect();
    mark = Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1);
    marker.hidden = false;
    marker.style.left = `min(${100 * mark}%, 100% - 1px)`;
  }
  function zoomBy(factor) {
    const width = viewport.clientWidth;
    const marked = mark === null ? -1 : mark * width * zoom - viewport.scrollLeft;
    const offset = marked >= 0 && marked <= width ? marked : width / 2;
    const share = (viewport.scrollLeft + offset) / zoom;
    zoom = Math.min(Math.max(zoom * factor, 1), MOST_ZOOM);
    sheet.style.width = `${100 * zoom}%`;
    viewport.scrollLeft = share * zoom - offset;
    zoomOut.disabled = zoom === 1;
    zoomIn.disabled = zoom === MOST_ZOOM;
    redraw();
  }
  const zoomOut = Object.assign(button("button", "Zoom out", () => zoomBy(0.5)), { disabled: true });
  const zoomIn = button("button", "Zoom in", () => zoomBy(2));
  // On its way to a button the pointer crosses the sheet, so a click holds the place until it comes back.
  sheet.onpointerenter = () => { isPinned = false; };
  sheet.onpointermove = (event) => { if (!isPinned) markAt(event); };
  sheet.onclick = (event) => { markAt(event); isPinned = true; };
  sheet.ondblclick = (event) => zoomBy(event.shiftKey ? 0.5 : 2);
  sheet.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // A pinch on a touchpad comes with Ctrl too.
    event.preventDefault();
    markAt(event);
    zoomBy(2 ** Math.min(Math.max(-event.deltaY / 100, -1), 1));
  }, { passive: false });
  viewport.onkeydown = ({ key }) => { if ("+=-".includes(key)) zoomBy(key === "-" ? 0.5 : 2); };
  viewport.onscroll = redraw;
  new ResizeObserver(() => requestAnimationFrame(redraw)).observe(viewport);
  return element("div.word", zoomOut, " ", zoomIn);
}

function timelineCard() {
  const seconds = Math.max(data.status.seconds, 0.01);
  const stepOfBar = new Map();
  const inner = data.steps.filter((step) => step.inner);
  const axis = element("div.axis");
  const sheet = element("div.sheet", axis,
    band(data.steps.filter((step) => !step.inner), seconds, stepOfBar),
    inner.length > 0 && [element("div.band-title", "Within those steps"), band(inner, seconds, stepOfBar)],
  );
  const viewport = Object.assign(element("div.viewport", sheet), { tabIndex: 0, role: "img" });
  viewport.ariaLabel = "The steps of the build over time. The table of all steps has the same.";
  const buttons = zoomable(viewport, sheet, () => {
    const view = [(sheet.offsetWidth || 1) / seconds, viewport.scrollLeft, viewport.scrollLeft + viewport.clientWidth];
    axis.replaceChildren(...ticks(seconds, ...view));
    labelBars(stepOfBar, ...view);
  });
  const pointed = element("p.pointed.faint", "Point at a step to see what it is.");
  viewport.onpointerover = (event) => {
    const step = stepOfBar.get(event.target);
    if (!step) return;
    const facts = `: ${stepOutcome(step)}, ${duration(step.seconds)}, from ${duration(step.start)}`;
    pointed.replaceChildren(pathCode(stepName(step)), facts, step.critical ? ", on the critical path. " : ". ", stepNote(step) ?? "");
  };
  const used = new Set(data.steps.map(styleOf));
  const keys = Object.entries(STEP_STYLES).filter(([style]) => used.has(style));
  const legend = [...keys, ["critical", "critical path"]].map(([style, words]) => element("span", element(`i.${style}`), words));
  const heading = element("div.row", element("h3", "Timeline"), element("div.legend", legend), buttons);
  const help = element("p.faint.small", "To zoom in on a place, double-click it, turn the wheel with Ctrl held, or click it and use the buttons.");
  return Object.assign(element("div.card", heading, viewport, pointed, help), { id: "timeline" });
}
