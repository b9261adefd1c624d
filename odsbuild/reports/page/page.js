// The sections of the page.

function buildSection() {
  const status = data.status;
  if (!status) return element("p.faint", "No build of this tree is on record.");
  return [
    element("p.faint", `It began on ${date(status.time)}.`),
    troubleCard(status),
    figures(status),
    element("div.columns.even",
      countsCard("files", "C++ file", status.objects, FILE_OUTCOMES),
      countsCard("outputs", "output", status.outputs, OUTPUT_OUTCOMES),
    ),
    timelineCard(),
    element("div.columns", causesCard(status.groups), criticalPathCard()),
    allStepsCard(),
  ];
}

// A remedy is shown only the first time: `told` has those so far.
function adviceBlock(advice, told) {
  const isNew = advice.remedy && !told.has(advice.remedy);
  told.add(advice.remedy);
  const quote = (line) => element("div.quote", element("code.faint", placeOf(line)), element("code", line.text));
  const rest = advice.lines.slice(3);
  return element(`div.advice.${advice.kind}`,
    element("div", advice.finding, advice.objects > 0 && advice.kind !== "included" && element("span.faint", ` (${duration(advice.cpu_seconds)})`)),
    advice.lines.slice(0, 3).map(quote),
    rest.length > 0 && element("details", element("summary.faint", count(rest.length, "more line")), rest.map(quote)),
    isNew && element("div.remedy", advice.remedy),
  );
}

function hotspotCard(hotspot, at, told) {
  const { total_objects, total_cpu_seconds } = data.hotspots;
  const isHeader = hotspot.records[0].kind === "header";
  const names = isHeader ? pathCode(short(hotspot.records[0].file)) : some(hotspot.records, 3, recordLink);
  const cells = (each) => [element("code", each.name), grouped(each.objects), duration(each.cpu_seconds), grouped(each.edits)];
  const cost = hotspot.objects.length || isHeader
    ? `${grouped(hotspot.objects.length)} of ${count(total_objects, "file")}, ${duration(hotspot.cpu_seconds)}`
    : `${count(hotspot.outputs.length, "output")}, ${duration(hotspot.generator_seconds)}`;
  const share = element("div");
  share.style.width = `${(100 * hotspot.cpu_seconds) / (total_cpu_seconds || 1)}%`;
  return element("div.card.hotspot",
    element("div.row", element("div", `${at + 1}. `, names), element("b", cost)),
    total_objects > 0 && element("div.meter", share),
    hotspot.edits > 0 && element("div.faint", `${count(hotspot.edits, "edit")} in the last ${count(data.hotspots.commits, "commit")} cost ${duration(hotspot.history_seconds)}.`),
    hotspot.declarations.length > 0 && table(["declaration", ">files", ">compiler", ">edits"], hotspot.declarations, cells, 3),
    hotspot.advice.map((advice) => adviceBlock(advice, told)),
  );
}

function hotspotsSection() {
  const { hotspots, errors, total_objects, total_cpu_seconds } = data.hotspots;
  const scale = total_objects
    ? `A full bar is all ${count(total_objects, "file")}: ${duration(total_cpu_seconds)} in the compiler.`
    : "No compile has gone through odsbuild here, so only the generators count.";
  const order = hotspots.some((hotspot) => hotspot.edits > 0) ? ", those that git has seen edited first" : "";
  const told = new Set();
  const cards = hotspots.map((hotspot, at) => hotspotCard(hotspot, at, told));
  return [
    errors.map((error) => element("pre.bad", error)),
    element("p.faint", hotspots.length ? `The records and headers that are dearest to edit${order}. ${scale}` : "No record reaches anything in this tree."),
    cards.slice(0, 5),
    cards.length > 5 && element("details", element("summary.link", count(cards.length - 5, "more hotspot")), cards.slice(5)),
  ];
}

function coverageCard(title, noun, groups) {
  const block = (group) => element("div.advice",
    element(group.reason ? "b" : "b.good", `${count(group.files.length, noun)} ${data.coverage_levels[group.level]}`),
    group.reason && element("div", group.reason),
    group.remedy && element("div.faint", `Remedy: ${group.remedy}`),
    group.notes.length
      ? element("div.faint", some(group.notes, 3, (note) => pathCode(short(note))))
      : element("div.faint", some(group.files, 3, (file) => Object.assign(element("code", baseName(file)), { title: file }))),
  );
  return element("div.card", element("h3", title), groups.length ? groups.map(block) : element("p.faint", "None has gone through odsbuild."));
}

function coverageSection() {
  const { generators, compiles, bases, splits } = data.coverage;
  return element("div.columns",
    coverageCard("Generators", "output", generators),
    coverageCard("Compiles", "object", compiles),
    bases.length > 0 && coverageCard("Precompiled bases", "object", bases),
    splits.length > 0 && coverageCard("Definitions files", "object", splits),
  );
}

document.title = document.getElementById("title").textContent = `${baseName(data.project)}: odsbuild report`;
document.getElementById("footer").textContent = `Made by odsbuild ${data.version} on ${date(data.time)}, from ${data.tree}`;
for (const [id, make] of Object.entries({ build: buildSection, hotspots: hotspotsSection, records: searchSection, coverage: coverageSection })) {
  document.getElementById(id).append(element("div", make()));
}
window.onhashchange = () => goToRecord(location.hash);
goToRecord(location.hash);
