// The search from a record to the outputs and the compiles that an edit to it reaches.

const records = data.records.slice().sort((one, other) =>
  other.cpu_seconds - one.cpu_seconds || other.generator_seconds - one.generator_seconds);
const recordTexts = records.map((record) => `${record.name} ${short(record.file)}`.toLowerCase());
const recordResults = element("div.scrolling");
const recordDetails = Object.assign(element("div.card"), { id: "reach", ariaLive: "polite" });
const recordBox = searchBox("Search by record or .td file", showMatches);

const placeOf = (record) => `${short(record.file)}:${record.line}`;

function membersOf(set, items) {
  const bytes = atob(data.sets[set]);
  return items.filter((_, at) => (bytes.charCodeAt(at >> 3) >> (at & 7)) & 1);
}

function showMatches(words) {
  const found = records.filter((_, at) => words.every((word) => recordTexts[at].includes(word)));
  const isExact = (record) => record.name.toLowerCase() === words.join(" ");
  found.sort((one, other) => isExact(other) - isExact(one));
  const cells = (record) => {
    const link = button("button.link.code", record.name, () => showReach(record, link));
    return [link, grouped(record.objects), duration(record.cpu_seconds)];
  };
  const nothing = element("p.faint", "No record matches. Only the project's own are listed.");
  recordResults.replaceChildren(found.length ? table(["record", ">files", ">CPU time"], found, cells, 50) : nothing);
  recordResults.scrollTop = 0;
  recordDetails.hidden = found.length === 0;
  if (found.length) showReach(found[0], recordResults.querySelector("button"));
}

function showReach(record, link) {
  recordResults.querySelector(".chosen")?.classList.remove("chosen");
  link?.closest("tr").classList.add("chosen");
  const outputs = membersOf(record.outputs, data.outputs);
  const compiles = membersOf(record.compiles, data.compiles).sort((one, other) => other.cpu_seconds - one.cpu_seconds);
  const generated = `An edit runs ${count(outputs.length, "generator")} (${duration(record.generator_seconds)})`;
  const compiled = data.compiles.length ? ` and compiles ${count(record.objects, "file")} (${duration(record.cpu_seconds)} of CPU time)` : "";
  const compileCells = (each) => [element("code", sourceName(each)), duration(each.cpu_seconds)];
  recordDetails.replaceChildren(element("div",
    element("h3", element("code", record.name)),
    element("p.faint", `${record.kind} at ${placeOf(record)}`),
    element("p", generated, compiled, "."),
    outputs.length > 0 && table(["output"], outputs, (name) => [element("code", name)], 5),
    compiles.length > 0 && table(["file", ">CPU time"], compiles, compileCells),
  ));
}

// A record's name, which leads to its reach if it is one of the project's.
function recordLink(place) {
  const act = () => {
    recordBox.value = place.name;
    recordBox.oninput();
    const same = records.find((each) => each.name === place.name && each.file === place.file && each.line === place.line);
    if (same) showReach(same, recordResults.querySelector("button"));
    document.getElementById("records").scrollIntoView();
    recordBox.focus({ preventScroll: true });
  };
  return Object.assign(button("button.link.code", place.name, act), { title: placeOf(place) });
}

function searchSection() {
  if (!records.length) return element("p.faint", "No .td file has gone through odsbuild in this tree.");
  showMatches([]);
  return element("div.columns", element("div.card", recordBox, recordResults), recordDetails);
}
