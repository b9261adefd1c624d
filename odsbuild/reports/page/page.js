// The sections of the page.

function figure(value, caption, style = "") {
  return element("div.card", element(`b${style}`, value), element("span.faint", caption));
}

function figures({ objects, outputs, seconds, cpu_seconds, saved_cpu_seconds, skips, failed }) {
  const hasObjects = objects.total > 0;
  const kept = `${grouped(outputs.restored)} restored, ${grouped(outputs.spared)} spared`;
  return element("div.figures",
    failed.length > 0 && figure(count(failed.length, "step"), "failed", ".bad"),
    hasObjects && figure(`${grouped(objects.compiled + objects.passed)} of ${grouped(objects.total)}`, "files compiled"),
    figure(duration(seconds), hasObjects ? `on the clock; ${duration(cpu_seconds)} of CPU time in compiles` : "on the clock"),
    skips > 0 && figure(duration(saved_cpu_seconds), `of CPU time saved by ${count(skips, "skip")}`, ".good"),
    outputs.total > 0 && figure(`${grouped(outputs.ran)} of ${grouped(outputs.total)}`, `outputs generated; ${kept}`),
  );
}

function causesCard(groups) {
  const cause = (each) => {
    if (each.kind === "record") return recordLink(each);
    return each.kind === "other" ? each.name : element("code", each.kind === "file" ? short(each.file) : each.name);
  };
  const cells = (group) => [
    [some(group.causes, 3, cause), element("div.faint", some(group.sources.length ? group.sources : group.outputs, 3, baseName))],
    grouped(group.outputs.length), grouped(group.objects.length), duration(group.cpu_seconds),
  ];
  const body = groups.length
    ? table(["cause", ">outputs", ">files", ">CPU time"], groups, cells, 5)
    : element("p.faint", "Nothing had to be generated or compiled.");
  return Object.assign(element("div.card", element("h3", "Why"), body), { id: "causes" });
}

function buildSection() {
  const status = data.status;
  if (!status) return element("p.faint", "No build of this tree is on record.");
  return [
    element("p.faint", `It began on ${date(status.time)}.`),
    figures(status),
    status.failed.length > 0 && element("p.bad", "Failed: ", some(status.failed, 5, (name) => element("code", name))),
    timelineCard(),
    element("div.columns", causesCard(status.groups), criticalPathCard()),
    allStepsCard(),
  ];
}

function adviceBlock(advice) {
  const quote = (line) => element("div.quote", element("code.faint", placeOf(line)), element("code", line.text));
  const rest = advice.lines.slice(3);
  return element(`div.advice.${advice.kind}`,
    element("div", advice.finding, advice.objects > 0 && advice.kind !== "included" && element("span.faint", ` (${duration(advice.cpu_seconds)})`)),
    advice.lines.slice(0, 3).map(quote),
    rest.length > 0 && element("details", element("summary.faint", count(rest.length, "more line")), rest.map(quote)),
    advice.remedy && element("div.faint", advice.remedy),
  );
}

function hotspotCard(hotspot, at) {
  const { total_objects, total_cpu_seconds } = data.hotspots;
  const isHeader = hotspot.records[0].kind === "header";
  const names = isHeader ? element("code", short(hotspot.records[0].file)) : some(hotspot.records, 3, recordLink);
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
    hotspot.declarations.length > 0 && table(["declaration", ">files", ">CPU time", ">edits"], hotspot.declarations, cells, 3),
    hotspot.advice.map(adviceBlock),
  );
}

function hotspotsSection() {
  const { hotspots, errors, total_objects, total_cpu_seconds } = data.hotspots;
  const scale = total_objects
    ? `A full bar is all ${count(total_objects, "file")}: ${duration(total_cpu_seconds)} of CPU time.`
    : "No compile has gone through odsbuild here, so only the generators count.";
  const cards = hotspots.map(hotspotCard);
  return [
    errors.map((error) => element("pre.bad", error)),
    element("p.faint", hotspots.length ? `The records and headers that are dearest to edit, those that git has seen edited first. ${scale}` : "No record reaches anything in this tree."),
    cards.slice(0, 5),
    cards.length > 5 && element("details", element("summary.link", count(cards.length - 5, "more hotspot")), cards.slice(5)),
  ];
}

function coverageCard(title, noun, groups) {
  const block = (group) => element("div.advice",
    element(group.reason ? "b" : "b.good", `${count(group.files.length, noun)} ${data.coverage_levels[group.level]}`),
    group.reason && element("div", group.reason),
    group.remedy && element("div.faint", `Remedy: ${group.remedy}`),
    element("div.faint", some(group.files, 3, (file) => Object.assign(element("code", baseName(file)), { title: file }))),
  );
  return element("div.card", element("h3", title), groups.length ? groups.map(block) : element("p.faint", "None has gone through odsbuild."));
}

function coverageSection() {
  const { generators, compiles } = data.coverage;
  return element("div.columns", coverageCard("Generators", "output", generators), coverageCard("Compiles", "object", compiles));
}

document.title = document.getElementById("title").textContent = `${baseName(data.project)}: odsbuild report`;
document.getElementById("footer").textContent = `Made by odsbuild ${data.version} on ${date(data.time)}, from ${data.tree}`;
for (const [id, make] of Object.entries({ build: buildSection, hotspots: hotspotsSection, records: searchSection, coverage: coverageSection })) {
  document.getElementById(id).append(element("div", make()));
}
