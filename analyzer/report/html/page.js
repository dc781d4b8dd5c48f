// The page's text, and what its controls do.
const { report } = data;
const SHOWN_FINDINGS = 3;
const PHASES = { iter: "iter(loader)", next: "next()", setup: "set-up", open: "iter(dataset)", none: "sampled time" };
const phaseOf = (span) => PHASES[data.phases[span.phase]] ?? data.phases[span.phase];
const listItems = (texts) => texts.map((text) => element("li", "", text));

function findingRow(finding) {
  const loader = report.loaders.length > 1 && report.loaders.find((each) => each.id === finding.loader);
  const where = finding.where.map((frame, i) => (!i ? "" : frame.caller ? " ← " : " · ") + sayFrame(frame));
  return element(
    "div",
    "finding",
    element("div", "", element("b", "", finding.seconds > 0 ? sayTime(finding.seconds) : ""), finding.cause),
    element(
      "div",
      "",
      element("p", "", loader ? loader.name + ": " : "", finding.evidence),
      element("code", "quiet", where.join("")),
      element("p", "", "→ " + finding.advice),
    ),
  );
}

function showFindings() {
  const verdict = report.findings.find((finding) => finding.cause === report.verdict.cause);
  const matters = (finding) => finding.cause === "memory_growth" || finding.seconds >= 0.05 * report.training_s;
  const first = [verdict, ...report.findings.filter((each) => each !== verdict && matters(each))].slice(0, SHOWN_FINDINGS);
  const rest = report.findings.filter((finding) => !first.includes(finding));
  const more = element("details", "", element("summary", "", `${rest.length} more`));
  for (const finding of rest) more.append(findingRow(finding));
  byId("verdict").append(printable(report.verdict.summary));
  byId("findings").append(...first.map(findingRow), rest.length ? more : "");
  const notes = [
    report.gpu && "A GPU runtime is loaded: the wait is an upper bound on lost GPU time.",
    report.loaders.length && !report.layers.marks && "There are no marks, so batches are inferred from libc calls.",
    report.lost_events && `${report.lost_events} events were lost, so this report is partial.`,
    data.cut && "The timeline stops early to keep this file small. Choose a part with --from, --to or --loader.",
    ...report.notes,
  ];
  byId("notes").append(...listItems(notes.filter(Boolean)));
}

function sayShares(span, names) {
  const listed = [];
  eachShare(span, (which, share) => listed.push([share, names[which]]));
  listed.sort((one, other) => other[0] - one[0]);
  return listed.map(([share, name]) => `${name} ${Math.round(100 * share)}%`).join(", ");
}

function pick(wait, work = wait.fetch, lane = wait.lane - 1) {
  const lines = [];
  if (wait) {
    const what = wait.batch ? `for batch ${wait.batch - 1}` : `in ${phaseOf(wait)}`;
    const headline = `The loop waited ${sayTime(wait.held)} ${what} of epoch ${wait.epoch}`;
    lines.push(element("p", "", element("b", "", headline), wait.held ? `: ${sayShares(wait, data.causes)}` : ""));
  }
  if (work) {
    const what = work.batch ? `fetched batch ${work.batch - 1} in` : `${phaseOf(work)},`;
    const frames = stackOf(work.stack).map((frame) => element("li", frame.own ? "" : "quiet", element("code", "", sayFrame(frame))));
    lines.push(element("p", "", `Worker ${lane} ${what} ${sayTime(work.end - work.begin)}: ${sayShares(work, data.states)}`));
    lines.push(frames.length ? element("ol", "", ...frames) : element("p", "quiet", "No sample fell in this span."));
  } else if (wait.batch) {
    lines.push(element("p", "quiet", "No worker's fetch is tied to this batch. The flame graph has the stacks of all waits."));
  }
  byId("detail").replaceChildren(...lines);
  view.picked = wait;
  draw();
}

function pickLongest() {
  const { waits } = view.timeline;
  if (!waits.length) return;
  const wait = waits.reduce((one, other) => (other.held > one.held ? other : one));
  const begin = Math.min(wait.begin, wait.fetch?.begin ?? Infinity);
  show(begin - 2 * (wait.end - begin), wait.end + 2 * (wait.end - begin));
  pick(wait);
}

function showWhatIf(loader) {
  const options = ["num_workers", "prefetch_factor", "persistent_workers", "in_order"];
  const row = (tag, cells, className) => element("tr", className, ...cells.map((cell) => element(tag, "", cell)));
  const rows = loader.what_if.map((each) => {
    const values = options.map((option) => ({ true: "True", false: "False" })[each[option]] ?? each[option]);
    const remark = [each.current && "this run", each.recommended && "recommended"].filter(Boolean).join(", ");
    return row("td", [...values, sayTime(each.loop_s), remark], each.recommended ? "recommended" : "");
  });
  byId("what-if").replaceChildren(rows.length ? row("th", [...options, "loop", ""]) : "", ...rows);
  byId("caveats").replaceChildren(...listItems(loader.what_if_caveats));
}

function showLoader(id) {
  const packed = data.timelines.find((timeline) => timeline.loader === id);
  const seen = new Set();
  view.timeline = readTimeline(packed);
  view.picked = null;
  for (const works of view.timeline.lanes) for (const work of works) eachShare(work, (state) => seen.add(state));
  const keys = ["wait", "step", ...data.states.filter((state, i) => seen.has(i) || state === "idle")].map((name) => {
    const swatch = element("i");
    swatch.style.background = `var(--${name})`;
    return element("span", "", swatch, name);
  });
  byId("legend").replaceChildren(...keys);
  byId("detail").replaceChildren("Click a wait to see its batch, worker and stack. Scroll to zoom, drag to move.");
  byId("loaders").value = id;
  show(...view.timeline.whole);
  drawFlame(growFlame(packed.flame));
  showWhatIf(report.loaders.find((loader) => loader.id === id));
}

function setDark(dark) {
  document.documentElement.classList.toggle("dark", dark);
  if (view.timeline) draw();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setDark(prefersDark.matches);
byId("theme").onclick = () => setDark(!document.documentElement.classList.contains("dark"));
setDark(prefersDark.matches);
showFindings();
if (report.loaders.length) {
  for (const loader of report.loaders)
    byId("loaders").append(new Option(printable((loader.rank >= 0 ? `rank ${loader.rank}, ` : "") + loader.name), loader.id));
  byId("loader").hidden = false;
  byId("loaders").onchange = (event) => showLoader(Number(event.target.value));
  byId("zoom-in").onclick = () => zoom(0.5);
  byId("zoom-out").onclick = () => zoom(2);
  byId("zoom-all").onclick = () => show(...view.timeline.whole);
  byId("longest").onclick = pickLongest;
  listenToTimeline(pick);
  showLoader(report.loaders.reduce((one, other) => (other.wait_s > one.wait_s ? other : one)).id);
  new ResizeObserver(() => byId("timeline").clientWidth !== view.width + LABELS && draw()).observe(byId("legend"));
}
