// The search from a record to the outputs and the compiles that an edit to it reaches.

const records = data.records.slice().sort((one, other) =>
  other.cpu_seconds - one.cpu_seconds || other.generator_seconds - one.generator_seconds);
const recordTexts = records.map((record) => `${record.name} ${record.aliases.join(" ")} ${short(record.file)}`.toLowerCase());
const recordResults = element("div.scrolling");
const recordDetails = Object.assign(element("div.card"), { id: "reach", ariaLive: "polite", tabIndex: -1 });
const recordBox = searchBox("Record, IR or C++ name, or .td file", showMatches);

// Each record has an address, so that Back leads to where one came from.
const addressOf = (place) => `#${new URLSearchParams({ record: place.name, at: placeOf(place) })}`;
const recordAt = new Map(records.map((record) => [addressOf(record), record]));

function membersOf(set, items) {
  const bytes = atob(data.sets[set]);
  return items.filter((_, at) => (bytes.charCodeAt(at >> 3) >> (at & 7)) & 1);
}

function showMatches(typed) {
  const words = typed.map((word) => word.replace(/^[!#:]+/, ""));
  const found = records.filter((_, at) => words.every((word) => recordTexts[at].includes(word)));
  const isExact = (record) => [record.name, ...record.aliases].some((name) => `::${name.toLowerCase()}`.endsWith(`::${words}`));
  found.sort((one, other) => isExact(other) - isExact(one));
  const cells = (record) => {
    const link = button("button.link.code", record.name, () => {
      showReach(record, link);
      recordDetails.scrollIntoView({ block: "nearest" });
    });
    const alias = record.aliases.length > 0 && element("div.faint.small", some(record.aliases, 2, (name) => name));
    return [[link, alias], grouped(record.objects), duration(record.cpu_seconds)];
  };
  const nothing = element("p.faint", "No record matches. Only the project's own are listed.");
  recordResults.replaceChildren(found.length ? table(["record", ">files", ">compiler"], found, cells, 50) : nothing);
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
  const compiled = data.compiles.length ? ` and compiles ${count(record.objects, "file")} (${duration(record.cpu_seconds)} in the compiler)` : "";
  const compileCells = (each) => [pathCode(sourceName(each)), duration(each.cpu_seconds)];
  recordDetails.replaceChildren(element("div",
    element("h3", element("code", record.name)),
    element("p.faint", `${record.kind} at ${placeOf(record)}`, record.aliases.length > 0 && [", known as ", some(record.aliases, 4, (name) => name)]),
    element("p", generated, compiled, "."),
    outputs.length > 0 && table(["output"], outputs, (name) => [pathCode(name)], 5),
    compiles.length > 0 && table(["file", ">compiler"], compiles, compileCells),
    compiles.length > 0 && element("p.faint.small", "This is the compiler's CPU time when it last ran for each. odsbuild's own work comes on top."),
  ));
}

function goToRecord(address) {
  const record = recordAt.get(address);
  if (!record) return;
  recordBox.value = record.name;
  recordBox.oninput();
  showReach(record, recordResults.querySelector("button"));
  document.getElementById("records").scrollIntoView();
  recordDetails.focus({ preventScroll: true });
}

// A record's name, which leads to its reach if it is one of the project's.
function recordLink(place) {
  const href = addressOf(place);
  if (!recordAt.has(href)) return Object.assign(element("code", place.name), { title: placeOf(place) });
  const onclick = () => { if (location.hash === href) goToRecord(href); };
  return Object.assign(element("a.code", place.name), { href, onclick, title: placeOf(place) });
}

function searchSection() {
  if (!records.length) return element("p.faint", "No .td file has gone through odsbuild in this tree.");
  showMatches([]);
  return element("div.columns", element("div.card", recordBox, recordResults), recordDetails);
}
