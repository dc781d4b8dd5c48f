// The flame graph: a root for each cause, and under it the stacks that its seconds waited for.
const ROW = 19;
const NARROWEST = 0.002;

function growFlame(charges) {
  const root = { name: "all waiting", seconds: 0, children: new Map(), kind: "" };
  const descend = (parent, name, kind, seconds, file = "") => {
    const key = name + "\n" + file;
    if (!parent.children.has(key)) parent.children.set(key, { name, kind, file, parent, seconds: 0, children: new Map() });
    parent.children.get(key).seconds += seconds;
    return parent.children.get(key);
  };
  for (const { cause, seconds, stacks } of charges) {
    const top = descend(root, cause, "cause", seconds);
    root.seconds += seconds;
    for (const [stack, share] of stacks) {
      let node = top;
      for (const frame of stackOf(stack).reverse())
        node = descend(node, sayFrame({ ...frame, line: 0 }), frame.own ? "own" : "", seconds * share, frame.file);
    }
  }
  return root;
}

function drawFlame(root, focus = root) {
  const boxes = document.createDocumentFragment();
  let rows = 0;
  const box = (node, row, left, width) => {
    const made = element("div", node.kind, `${node.name} ${sayTime(node.seconds)}`);
    const percent = ((100 * node.seconds) / root.seconds).toFixed(1);
    made.title = printable(`${node.name} ${node.file ?? ""}: ${sayTime(node.seconds)}, ${percent}% of the waiting`);
    Object.assign(made.style, { top: row * ROW + "px", left: 100 * left + "%", width: 100 * width + "%" });
    made.onclick = () => drawFlame(root, node);
    boxes.append(made);
    rows = Math.max(rows, row + 1);
  };
  const branch = (node, row, left) => {
    if (!(node.seconds / focus.seconds >= NARROWEST)) return;
    box(node, row, left, node.seconds / focus.seconds);
    for (const child of [...node.children.values()].sort((one, other) => other.seconds - one.seconds)) {
      branch(child, row + 1, left);
      left += child.seconds / focus.seconds;
    }
  };
  const callers = [];
  for (let node = focus.parent; node; node = node.parent) callers.unshift(node);
  callers.forEach((node, row) => box(node, row, 0, 1));
  branch(focus, callers.length, 0);
  byId("flame").replaceChildren(boxes);
  byId("flame").style.height = rows * ROW + "px";
}
