// The embedded document, and words for its figures. Text from a trace reaches the page only through `element`.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function printable(text) {
  const hidden = /[\u0000-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g;
  return String(text).replace(hidden, (each) => {
    const code = each.charCodeAt(0);
    return code < 0x100 ? "\\x" + code.toString(16).padStart(2, "0") : "\\u" + code.toString(16);
  });
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) made.append(child instanceof Node ? child : printable(child));
  return made;
}

function sayTime(seconds) {
  const [value, unit] = seconds < 0.9995 ? [seconds * 1e3, "ms"] : seconds < 600 ? [seconds, "s"] : [seconds / 60, "min"];
  return `${value.toFixed(value > 0 && value < 0.095 ? 2 : value < (unit === "s" ? 99.95 : 9.95) ? 1 : 0)} ${unit}`;
}

const baseName = (file) => file.slice(file.lastIndexOf("/") + 1);
const sayFrame = (frame) => `${frame.function} (${baseName(frame.file)}${frame.line ? ":" + frame.line : ""})`;

// Innermost first.
function stackOf(node) {
  const frames = [];
  for (; node; node = data.nodes[2 * node - 2]) frames.push(data.frames[data.nodes[2 * node - 1]]);
  return frames;
}

// A span's shares are pairs of a state or cause and its percentage, in one list for all spans: an array each is slow.
const shares = [];

function eachShare(span, visit) {
  for (let at = span.shares + 1, left = shares[span.shares]; left--; at += 2) visit(shares[at], shares[at + 1] / 100);
}

// Reads what timelines.c packs: a span is its gap and length, the fields that `read` takes, and its shares.
function unpack(text, read) {
  let at = 0;
  function next() {
    for (let value = 0, scale = 1; ; scale *= 32) {
      const code = text.charCodeAt(at++);
      if (code < 93) return value + (code - 40 - (code > 59)) * scale;
      value += (code - 93) * scale;
    }
  }
  const spans = [];
  for (let time = 0; at < text.length; ) {
    const span = read((time += next()) / 1e6, (time += next()) / 1e6, next);
    shares.push(next());
    for (let left = 2 * shares[span.shares]; left > 0; left--) shares.push(next());
    spans.push(span);
  }
  return spans;
}

function firstEndingAfter(spans, time) {
  let low = 0;
  for (let high = spans.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (spans[middle].end > time) high = middle;
    else low = middle + 1;
  }
  return low;
}

// `batch`, `lane` and `work` count from 1, and 0 is none.
const readWait = (begin, end, next) => ({
  begin, end, phase: next(), afterStep: next(), epoch: next(), batch: next(), lane: next(), work: next(),
  held: ((end - begin) * next()) / 100, shares: shares.length, fetch: undefined, ready: undefined,
});
const readWork = (begin, end, next) => ({
  begin, end, phase: next(), batch: next(), stack: next(), shares: shares.length, wait: undefined,
});

function readTimeline(packed) {
  shares.length = 0;
  const waits = unpack(packed.waits, readWait);
  const lanes = packed.lanes.map((lane) => unpack(lane, readWork));
  for (const wait of waits) {
    wait.fetch = wait.work ? lanes[wait.lane - 1][wait.work - 1] : undefined;
    if (wait.fetch) wait.fetch.wait = wait;
  }
  const fetched = new Float64Array(waits.filter((wait) => wait.fetch).map((wait) => wait.fetch.end)).sort();
  let finished = 0;
  let taken = 0;
  for (const wait of waits) {
    while (fetched[finished] <= wait.begin) finished++;
    if (wait.fetch) wait.ready = Math.max(finished - taken++, 0);
  }
  const whole = waits.length ? [waits[0].begin, waits[waits.length - 1].end + 1e-6] : [0, 1];
  return { waits, lanes, whole, hasFetches: fetched.length > 0 };
}
