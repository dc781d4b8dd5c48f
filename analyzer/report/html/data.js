// Reads the embedded document. All times become seconds since the start of the earliest recording.
const data = JSON.parse(byId("data").textContent);
const { report } = data;
const MICROSECOND = 1e-6;
const BATCH = data.outcomes.indexOf("batch");
const A_STEP = 1; // of lanes.c's gap_kind

for (const loader of report.loaders) loader.what_if_caveats = report.shared[loader.what_if_caveats];
for (const finding of report.findings)
  for (const key of ["title", "advice", "where"]) finding[key] = report.shared[finding[key]];

const least = (values) => values.reduce((one, other) => Math.min(one, other), Infinity);
const most = (values) => values.reduce((one, other) => Math.max(one, other), -Infinity);
const sum = (values) => values.reduce((one, other) => one + other, 0);
const largest = (items, size) => items.reduce((one, other) => (size(other) > size(one) ? other : one), items[0]);

// Machines share only the time of day. A recording that then misses the middle one is drawn from that one's start.
function alignRecordings(recordings) {
  const middle = [...recordings].sort((one, other) => one.unix_us - other.unix_us)[recordings.length >> 1];
  for (const recording of recordings) {
    const later = (recording.unix_us - middle.unix_us) * MICROSECOND;
    recording.unaligned = later > middle.end_s || -later > recording.end_s;
    recording.offset = recording.unaligned ? 0 : later;
  }
  const earliest = least(recordings.map((recording) => recording.offset));
  for (const recording of recordings) recording.offset -= earliest;
}

// Innermost first.
function stackOf(node) {
  const frames = [];
  for (; node; node = data.nodes[2 * node - 2]) frames.push(data.frames[data.nodes[2 * node - 1]]);
  return frames;
}

// A span's shares are pairs of a state or cause and its thousandths, in one list for all spans: an array each is slow.
const shares = [];

function eachShare(span, visit) {
  for (let at = span.shares + 1, left = shares[span.shares]; left--; at += 2) visit(shares[at], shares[at + 1] / 1000);
}

// Reads what lanes.c packs: a span is its gap and length, the fields that `read` takes, and its shares.
function unpack(text, offset, read) {
  let at = 0;
  function next() {
    for (let value = 0, scale = 1; ; scale *= 32) {
      const code = text.charCodeAt(at++);
      if (code < 93) return value + (code - 40 - (code > 59)) * scale;
      value += (code - 93) * scale;
    }
  }
  const spans = [];
  for (let time = 0; at < text.length;) {
    const span = read(offset + (time += next()) * MICROSECOND, offset + (time += next()) * MICROSECOND, next);
    shares.push(next());
    for (let left = 2 * shares[span.shares]; left > 0; left--) shares.push(next());
    spans.push(span);
  }
  return spans;
}

function firstEndingAfter(spans, time) {
  let low = 0;
  for (let high = spans.length; low < high;) {
    const middle = (low + high) >> 1;
    if (spans[middle].end > time) high = middle;
    else low = middle + 1;
  }
  return low;
}

// `batch`, `lane` and `work` count from 1, and 0 is none. A span stands for `count` waits, with `steps` between them.
function readWait(begin, end, next) {
  const wait = {
    begin,
    end,
    phase: next(),
    outcome: next(),
    afterStep: next(),
    epoch: next(),
    batch: next(),
    lane: next(),
    work: next(),
    ready: next(),
    count: 1,
    batches: 0,
    held: end - begin,
    longest: end - begin,
    steps: 0,
    collective: 0,
    shares: shares.length,
    fetch: undefined,
  };
  const count = next();
  wait.batches = count ? next() : Number(wait.outcome === BATCH);
  if (count) wait.count = count;
  if (count) for (const key of ["held", "longest", "steps"]) wait[key] = next() * MICROSECOND;
  return wait;
}

function readWork(begin, end, next) {
  const work = {
    begin,
    end,
    phase: next(),
    outcome: next(),
    batch: next(),
    stack: next(),
    count: next() + 1,
    batches: 0,
    shares: shares.length,
    wait: undefined,
  };
  work.batches = work.count > 1 ? next() : Number(work.outcome === BATCH);
  return work;
}

function readTimeline(packed, loader) {
  const recording = data.recordings[packed.recording];
  const waits = unpack(packed.waits, recording.offset, readWait);
  const begin = waits[0]?.begin ?? recording.offset;
  const end = Math.max(waits.at(-1)?.end ?? 0, recording.offset + packed.end_s, begin + MICROSECOND);
  return { packed, loader, recording, waits, begin, end, lanes: null };
}

// Only a loader that is looked at needs its workers' spans.
function readLanes(timeline) {
  const read = (text) => unpack(text, timeline.recording.offset, readWork);
  timeline.lanes ??= timeline.packed.lanes.map((lane) => ({ lives: read(lane.lives), works: read(lane.works) }));
  for (const wait of timeline.waits) {
    wait.fetch = wait.work ? timeline.lanes[wait.lane - 1].works[wait.work - 1] : undefined;
    if (wait.fetch) wait.fetch.wait = wait;
  }
}

// Seconds by the name of their cause.
function sumCauses(waits) {
  const sums = new Map();
  for (const wait of waits)
    eachShare(wait, (cause, share) =>
      sums.set(data.causes[cause], (sums.get(data.causes[cause]) ?? 0) + share * wait.held),
    );
  return sums;
}

alignRecordings(data.recordings);
const loaders = new Map(report.loaders.map((loader) => [loader.id, loader]));
const timelines = new Map(
  data.timelines.map((packed) => [packed.loader, readTimeline(packed, loaders.get(packed.loader))]),
);
