// The canvas. Each pixel column is split by what the lane did in its time, so no zoom hides a state or invents an order.
const LABELS = 104;
const AXIS = 20;
const LOOP = 26;
const CHART = 44;
const GAP = 4;
const view = { timeline: null, from: 0, to: 1, picked: null, width: 1 };

const laneHeight = () => (view.timeline.lanes.length > 16 ? 12 : 22);
const laneTop = (lane) => AXIS + LOOP + GAP + lane * (laneHeight() + GAP);
const xOf = (time) => ((time - view.from) / (view.to - view.from)) * view.width;
const timeAt = (x) => view.from + (x / view.width) * (view.to - view.from);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue("--" + name);

function eachVisible(spans, visit) {
  for (let i = firstEndingAfter(spans, view.from); i < spans.length; i++) {
    visit(spans[i], i);
    if (spans[i].begin > view.to) break;
  }
}

function spread(columns, begin, end, share) {
  const left = Math.max(xOf(begin), 0);
  const right = Math.min(xOf(end), view.width);
  for (let x = Math.floor(left); x < right; x++) columns[x] += share * (Math.min(right, x + 1) - Math.max(left, x));
}

function drawStacked(pen, top, height, names, columns) {
  const filled = new Float32Array(view.width);
  pen.fillStyle = colour("idle");
  pen.fillRect(0, top, view.width, height);
  names.forEach((name, i) => {
    pen.fillStyle = colour(name);
    columns[i].forEach((share, x) => {
      const part = Math.min(share * height, height - filled[x]);
      if (part > 0) pen.fillRect(x, top + height - (filled[x] += part), 1, part);
    });
  });
}

function drawLabel(pen, text, y) {
  pen.fillStyle = colour("ink");
  pen.fillText(text, -LABELS, y);
}

function drawLoop(pen) {
  const { waits } = view.timeline;
  const columns = [new Float32Array(view.width), new Float32Array(view.width)];
  eachVisible(waits, (wait, i) => {
    const held = wait.held / (wait.end - wait.begin) || 0;
    spread(columns[0], wait.begin, wait.end, held);
    spread(columns[1], wait.begin, wait.end, 1 - held);
    if (wait.afterStep) spread(columns[1], waits[i - 1].end, wait.begin, 1);
  });
  drawStacked(pen, AXIS, LOOP, ["wait", "step"], columns);
  drawLabel(pen, "loop", AXIS + LOOP / 2);
}

function drawLane(pen, works, lane) {
  const columns = data.states.map(() => new Float32Array(view.width));
  const [top, height] = [laneTop(lane), laneHeight()];
  const wide = [];
  eachVisible(works, (work) => {
    eachShare(work, (state, share) => spread(columns[state], work.begin, work.end, share));
    if (work.batch && xOf(work.end) - xOf(work.begin) > 5) wide.push(work);
  });
  drawStacked(pen, top, height, data.states, columns);
  const [paper, ink] = [colour("paper"), colour("ink")];
  for (const work of wide) {
    const [left, right] = [Math.max(xOf(work.begin), 0), xOf(work.end)];
    const width = pen.measureText(work.batch - 1).width + 4;
    pen.fillStyle = paper;
    if (right > 0) pen.fillRect(Math.round(right) - 1, top, 1, height);
    if (right - left < 2 * width + 4 || height < 20) continue;
    pen.fillRect(left + 2, top + 4, width, 14);
    pen.fillStyle = ink;
    pen.fillText(work.batch - 1, left + 4, top + 12);
  }
  drawLabel(pen, `worker ${lane}`, top + height / 2);
}

// The largest value in each column, and the mean in front of it. A value lasts until the next wait.
function drawChart(pen, top, title, name, valueOf, say) {
  const { waits } = view.timeline;
  const [most, sum, count] = [0, 1, 2].map(() => new Float32Array(view.width));
  for (let i = Math.max(firstEndingAfter(waits, view.from) - 1, 0); i < waits.length && waits[i].begin < view.to; i++) {
    const value = valueOf(waits[i]);
    if (value === undefined) continue;
    const right = Math.min(xOf(waits[i + 1]?.afterStep ? waits[i + 1].begin : waits[i].end), view.width);
    for (let x = Math.max(Math.floor(xOf(waits[i].begin)), 0); x < right; x++) {
      most[x] = Math.max(most[x], value);
      sum[x] += value;
      count[x]++;
    }
  }
  const peak = Math.max(...most);
  pen.fillStyle = colour(name);
  for (let x = 0; x < view.width && peak; x++)
    for (const [value, alpha] of count[x] ? [[most[x], 0.35], [sum[x] / count[x], 1]] : []) {
      pen.globalAlpha = alpha;
      pen.fillRect(x, top + CHART, 1, (-CHART * value) / peak);
    }
  pen.globalAlpha = 1;
  drawLabel(pen, title, top + 16);
  pen.fillStyle = colour("quiet");
  pen.fillText(`0 to ${say(peak)}`, -LABELS, top + 32);
  pen.fillRect(0, top + CHART, view.width, 1);
}

function drawAxis(pen) {
  const rough = ((view.to - view.from) * 110) / view.width;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  pen.fillStyle = colour("quiet");
  for (let tick = Math.ceil(view.from / step); tick * step < view.to; tick++) {
    const x = Math.round(xOf(tick * step));
    pen.fillRect(x, 4, 1, AXIS - 4);
    pen.fillText(`${(tick * step).toFixed(Math.max(-Math.floor(Math.log10(step)), 0))} s`, x + 4, 9);
  }
}

function drawPicked(pen) {
  const wait = view.picked;
  const within = (time) => Math.min(Math.max(xOf(time), 0), view.width);
  const outline = (span, top, height) => pen.strokeRect(within(span.begin), top, within(span.end) - within(span.begin), height);
  pen.strokeStyle = colour("ink");
  pen.lineWidth = 2;
  if (wait.end < view.from || wait.begin > view.to) return;
  outline(wait, AXIS, LOOP);
  if (!wait.fetch) return;
  outline(wait.fetch, laneTop(wait.lane - 1), laneHeight());
  pen.beginPath();
  pen.moveTo(within(wait.fetch.end), laneTop(wait.lane - 1));
  pen.lineTo(within(wait.end), AXIS + LOOP);
  pen.stroke();
}

function draw() {
  const canvas = byId("timeline");
  const { lanes, hasFetches } = view.timeline;
  const charts = laneTop(lanes.length) + GAP;
  const height = charts + (hasFetches ? 2 : 1) * (CHART + 2 * GAP);
  canvas.style.height = height + "px";
  const scale = Math.min(Math.ceil(devicePixelRatio), 2);
  view.width = Math.max(canvas.clientWidth - LABELS, 1);
  canvas.width = canvas.clientWidth * scale;
  canvas.height = height * scale;
  const pen = canvas.getContext("2d");
  pen.setTransform(scale, 0, 0, scale, LABELS * scale, 0);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  drawAxis(pen);
  drawLoop(pen);
  lanes.forEach((works, lane) => drawLane(pen, works, lane));
  drawChart(pen, charts, "wait per batch", "wait", (wait) => (wait.batch ? wait.held : undefined), sayTime);
  if (hasFetches) drawChart(pen, charts + CHART + 2 * GAP, "ready batches", "handoff", (wait) => wait.ready, String);
  if (view.picked) drawPicked(pen);
  byId("range").textContent = `${sayTime(view.to - view.from)} shown`;
}

function show(from, to) {
  const [first, last] = view.timeline.whole;
  const length = Math.min(Math.max(to - from, 1e-4), last - first);
  view.from = Math.min(Math.max(from, first), last - length);
  view.to = view.from + length;
  draw();
}

function zoom(factor, around = (view.from + view.to) / 2) {
  show(around - (around - view.from) * factor, around + (view.to - around) * factor);
}

// The longest span within two pixels, or else the next one.
function spanAt(spans, x) {
  const first = firstEndingAfter(spans, timeAt(x - 2));
  let best = spans[first];
  for (let i = first; i < spans.length && spans[i].begin <= timeAt(x + 2); i++)
    if (spans[i].end - spans[i].begin > best.end - best.begin) best = spans[i];
  return best;
}

function listenToTimeline(pick) {
  const canvas = byId("timeline");
  let drag = null;
  const wheel = (event) => {
    event.preventDefault();
    zoom(Math.exp(Math.max(-0.5, Math.min(event.deltaY / 300, 0.5))), timeAt(event.offsetX - LABELS));
  };
  canvas.addEventListener("wheel", wheel, { passive: false });
  canvas.onpointerdown = (event) => {
    drag = { x: event.clientX, from: view.from, moved: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!drag || !(drag.moved ||= Math.abs(event.clientX - drag.x) > 3)) return;
    const from = drag.from - (timeAt(event.clientX) - timeAt(drag.x));
    show(from, from + view.to - view.from);
  };
  canvas.onpointercancel = () => (drag = null);
  canvas.onpointerup = (event) => {
    const lane = Math.floor((event.offsetY - laneTop(0)) / (laneHeight() + GAP));
    const works = view.timeline.lanes[lane];
    const span = drag && !drag.moved && spanAt(works ?? view.timeline.waits, event.offsetX - LABELS);
    if (span) works ? pick(span.wait, span, lane) : pick(span);
    drag = null;
  };
  canvas.onkeydown = (event) => {
    const { waits } = view.timeline;
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const wait = move && waits[view.picked ? waits.indexOf(view.picked) + move : firstEndingAfter(waits, view.from)];
    if (wait && (wait.begin < view.from || wait.end > view.to)) show(wait.begin, wait.begin + view.to - view.from);
    if (wait) pick(wait);
    if ("+=-".includes(event.key)) zoom(event.key === "-" ? 2 : 0.5);
  };
}
