// The ranks: each one's loaders, and where its time in collectives is drawn.
const BISECTIONS = 32;

function findRanks() {
  const found = report.trainers
    .filter((trainer) => trainer.rank >= 0 && trainer.loaders.every((id) => timelines.has(id)))
    .map((trainer) => ({ ...trainer, timelines: trainer.loaders.map((id) => timelines.get(id)) }))
    .sort((one, other) => one.rank - other.rank);
  return found.length > 1 ? found : [];
}

// Samples give only a rank's total. Its own work is about the same in each step, so the total is laid into the
// longest steps, down to a common level. Each wait gets the share of the step before it.
function placeCollectives(rank) {
  const steps = [];
  for (const { waits } of rank.timelines)
    waits.forEach((wait, i) => {
      const seconds = wait.steps + (wait.afterStep === A_STEP ? wait.begin - waits[i - 1].end : 0);
      if (seconds > 0) steps.push({ wait, seconds });
    });
  const above = (step, level) => Math.max(step.seconds - level * step.wait.count, 0);
  let [low, high] = [0, most(steps.map((step) => step.seconds))];
  for (let left = BISECTIONS; left--;) {
    const level = (low + high) / 2;
    if (steps.reduce((total, step) => total + above(step, level), 0) > rank.collective_s) low = level;
    else high = level;
  }
  for (const step of steps) step.wait.collective = above(step, high) / step.seconds;
}

const mainTimeline = (rank) => largest(rank.timelines, (timeline) => timeline.loader.wait_s);
const rankOf = (timeline) => ranks.find((rank) => rank.timelines.includes(timeline));

const ranks = findRanks();
for (const trainer of report.trainers) {
  const own = trainer.loaders.map((id) => timelines.get(id));
  if (trainer.rank >= 0 && trainer.collective_s > 0 && own.every(Boolean))
    placeCollectives({ ...trainer, timelines: own });
}
