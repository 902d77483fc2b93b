// Draws the profile that flame.c writes.
//
// No tree is built up front. A node is a range of `order`, the list of the stacks that pass through
// it, and finds its children when it is first wide enough to show them. So the work follows what is
// on screen, and the inverted view is the same walk from the other end of each stack.
"use strict";

const ROW = 18;
const THINNEST = 1.5; // pixels; narrower neighbours are drawn as one block
const FONT = "12px system-ui, sans-serif";
const [USER, KERNEL, INLINED, UNKNOWN, THREAD, CUT] = [0, 1, 2, 3, 4, 5];
const KINDS = [
  { name: "user", hue: 14, spread: 34, saturation: 92, light: 68 },
  { name: "kernel", hue: 196, spread: 22, saturation: 70, light: 70 },
  { name: "inlined", hue: 30, spread: 20, saturation: 88, light: 81 },
  { name: "unknown", hue: 30, spread: 0, saturation: 8, light: 76 },
  { name: "thread", hue: 220, spread: 0, saturation: 22, light: 83 },
  { name: "cut stack", hue: 350, spread: 0, saturation: 80, light: 78 },
];
const MATCH = "#e879f9";

const $ = (id) => document.getElementById(id);
const profile = JSON.parse($("profile").textContent);
const labels = profile.labels.map(([kind, name, dso]) => ({
  kind, name, dso, text: kind === UNKNOWN && dso ? `${name} ${dso}` : name,
}));
const ALL = labels.push({ kind: THREAD, name: "all", dso: "", text: "all" }) - 1;
const canvas = $("graph");
const pen = canvas.getContext("2d");

let event, stacks, order, root, focus, hovered;
let inverted = false, byBaseline = false;
let matches = null; // by label; null without a search
let lastMatch; // by stack: the deepest level at which it matches, or 0
let rows = []; // the boxes of each level
let largestChange = 0;

// The model.

function decode({ count, paths }) {
  const starts = new Uint32Array(count + 1);
  for (let i = 0, at = 0; i < count; i++) {
    starts[i + 1] = starts[i] + paths[at] + paths[at + 1];
    at += paths[at + 1] + 5;
  }
  const frames = new Uint32Array(starts[count]);
  const [samples, period, baseline] = [0, 0, 0].map(() => new Float64Array(count));
  for (let i = 0, at = 0; i < count; i++) {
    const shared = paths[at];
    at += 2;
    if (shared) frames.copyWithin(starts[i], starts[i - 1], starts[i - 1] + shared);
    for (let to = starts[i] + shared; to < starts[i + 1]; to++) frames[to] = paths[at++];
    samples[i] = paths[at++];
    period[i] = paths[at++];
    baseline[i] = paths[at++];
  }
  return { count, starts, frames, samples, period, baseline };
}

// The label of a stack at a level, the root being level 0; -1 past its end.
function labelAt(stack, level) {
  const start = stacks.starts[stack], end = stacks.starts[stack + 1];
  return level > end - start ? -1 : stacks.frames[inverted ? end - level : start + level - 1];
}

function makeNode(parent, label, start, end) {
  const node = {
    parent, label, start, end, level: parent ? parent.level + 1 : 0,
    samples: 0, period: 0, baseline: 0, children: null,
  };
  for (let i = start; i < end; i++) {
    node.samples += stacks.samples[order[i]];
    node.period += stacks.period[order[i]];
    node.baseline += stacks.baseline[order[i]];
  }
  return node;
}

// Sorts the node's stacks by their next label. Both fit in one double, which sorts fastest.
function groupStacks(node) {
  const keys = new Float64Array(node.end - node.start);
  let sorted = true;
  for (let i = 0; i < keys.length; i++) {
    const stack = order[node.start + i];
    keys[i] = (labelAt(stack, node.level + 1) + 1) * stacks.count + stack;
    if (i && keys[i] < keys[i - 1]) sorted = false;
  }
  if (sorted) return;
  keys.sort();
  for (let i = 0; i < keys.length; i++) order[node.start + i] = keys[i] % stacks.count;
}

function childrenOf(node) {
  if (node.children) return node.children;
  groupStacks(node);
  node.children = [];
  for (let start = node.start, end; start < node.end; start = end) {
    const label = labelAt(order[start], node.level + 1);
    for (end = start + 1; end < node.end && labelAt(order[end], node.level + 1) === label;) end++;
    if (label >= 0) node.children.push(makeNode(node, label, start, end));
  }
  if (inverted) node.children.sort((a, b) => b.period - a.period);
  return node.children;
}

const size = (node) => (byBaseline ? node.baseline : node.period);
const share = (part, whole) => (whole ? (100 * part) / whole : 0);
const change = (node) => share(node.period, root.period) - share(node.baseline, root.baseline);

// Text.

const percent = (value) => `${value.toFixed(2)}%`;
const grouped = (value) => value.toLocaleString("en-US");
const sampleCount = (count) => `${grouped(count)} sample${count === 1 ? "" : "s"}`;

function amount(period) {
  if (!event.time || !period) return grouped(period);
  const [unit, scale] = period >= 1e9 ? ["s", 1e9] : period >= 1e6 ? ["ms", 1e6] : ["µs", 1e3];
  return `${(period / scale).toFixed(2)} ${unit}`;
}

function element(tag, ...contents) {
  const made = document.createElement(tag);
  made.append(...contents);
  return made;
}

function describe(node) {
  const line = (...cells) => element("tr", ...cells.map((cell) => element("td", cell)));
  const part = (name, { period, samples }) =>
    line(name, percent(share(period, root.period)), amount(period), sampleCount(samples));
  const label = labels[node.label];
  const table = element("table", part(inverted && node.level === 1 ? "Self" : "Total", node));
  if (!inverted) {
    const self = { period: node.period, samples: node.samples };
    for (const child of childrenOf(node)) {
      self.period -= child.period;
      self.samples -= child.samples;
    }
    table.append(part("Self", self));
  }
  if (event.compared) {
    const points = change(node);
    table.append(
      line("Baseline", percent(share(node.baseline, root.baseline)), amount(node.baseline)),
      line("Change", `${points < 0 ? "" : "+"}${points.toFixed(2)}`, "points"));
  }
  const kind = label.kind === USER || node === root ? "" : KINDS[label.kind].name;
  const origin = [label.dso, kind].filter(Boolean).join(", ");
  return [element("b", label.name), element("div", origin), table];
}

// Colour.

function kindColour(kind, variation) {
  const { hue, spread, saturation, light } = KINDS[kind];
  return `hsl(${hue + spread * variation} ${saturation}% ${light}%)`;
}

function changeColour(strength) {
  const amount = Math.sqrt(Math.min(1, Math.abs(strength)));
  return `hsl(${strength > 0 ? 4 : 214} ${90 * Math.min(1, 3 * amount)}% ${90 - 26 * amount}%)`;
}

function colourOf(node) {
  if (matches?.[node.label]) return MATCH;
  if (event.compared) return changeColour(change(node) / largestChange);
  const label = labels[node.label];
  if (!label.colour) {
    let hash = 0;
    for (let i = 0; i < label.name.length; i++) {
      hash = Math.imul(hash ^ label.name.charCodeAt(i), 0x9e3779b1);
    }
    label.colour = kindColour(label.kind, (hash >>> 8) / 2 ** 24);
  }
  return label.colour;
}

function showLegend() {
  const used = [];
  for (const label of stacks.frames) used[labels[label].kind] = true;
  const entries = event.compared
    ? [["shrank", changeColour(-1)], ["same", changeColour(0)], ["grew", changeColour(1)]]
    : [USER, INLINED, KERNEL, UNKNOWN, CUT].filter((kind) => used[kind])
      .map((kind) => [KINDS[kind].name, kindColour(kind, 0.4)]);
  $("legend").replaceChildren(...entries.flatMap(([name, colour]) => {
    const swatch = element("i");
    swatch.style.background = colour;
    return [swatch, name];
  }));
}

// Layout and drawing. A box is one node, or a run of `thin` nodes.

function placeChildren(box, scale, row) {
  let x = box.x, run = null;
  for (const node of childrenOf(box.node)) {
    const width = size(node) * scale;
    if (width >= THINNEST) {
      row.push({ node, x, width });
      run = null;
    } else if (width > 0) {
      if (!run) row.push(run = { thin: [], x, width: 0 });
      run.thin.push(node);
      run.width += width;
    }
    x += width;
  }
}

function layOut() {
  const view = $("view"), width = $("extent").clientWidth;
  rows = [];
  for (let node = focus; node; node = node.parent) rows[node.level] = [{ node, x: 0, width }];
  for (let row = rows[focus.level]; size(focus) > 0;) {
    const next = [];
    for (const box of row) if (box.node) placeChildren(box, width / size(focus), next);
    if (!next.length) break;
    rows.push(row = next);
  }
  // Colours are relative to the largest change in view, but one below a point stays pale.
  largestChange = 1;
  for (const { node } of rows.flat()) {
    if (node) largestChange = Math.max(largestChange, Math.abs(change(node)));
  }

  const fromBottom = view.scrollHeight - view.scrollTop;
  $("extent").style.height = `${Math.max(view.clientHeight, (rows.length + 1) * ROW)}px`;
  canvas.style.width = `${width}px`;
  canvas.style.height = `${view.clientHeight}px`;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(view.clientHeight * devicePixelRatio);
  if (!inverted) view.scrollTop = view.scrollHeight - fromBottom;
  draw();
}

// The top of a level on the canvas, which covers only the part that is scrolled into view.
function topOf(level) {
  const top = inverted ? (level + 0.5) * ROW : $("extent").clientHeight - (level + 1.5) * ROW;
  return Math.round(top - $("view").scrollTop);
}

function holdsMatch(node) {
  for (let i = node.start; i < node.end; i++) if (lastMatch[order[i]] >= node.level) return true;
  return false;
}

function drawName(label, x, y, room) {
  let text = label.text.slice(0, Math.ceil(room / 3));
  let width = pen.measureText(text).width;
  for (let length = text.length; width > room;) {
    length = Math.min(length - 1, Math.floor((length * room) / width));
    if (length < 2) return;
    text = `${label.text.slice(0, length)}…`;
    width = pen.measureText(text).width;
  }
  pen.fillStyle = "#1d1a17";
  pen.fillText(text, x, y);
}

function drawBox({ node, thin, x, width }, top, faded) {
  const snap = (value) => Math.round(value * devicePixelRatio) / devicePixelRatio;
  const left = snap(x), span = Math.max(snap(x + width) - left - (width > 3 ? 1 : 0), 0.5);
  const found = matches && (thin ? thin.some(holdsMatch) : matches[node.label]);
  pen.globalAlpha = found ? 1 : thin ? 0.3 : faded || matches ? 0.55 : 1;
  pen.fillStyle = node ? colourOf(node) : found ? MATCH : "#8b8f98";
  pen.fillRect(left, top, span, ROW - 1);
  pen.globalAlpha = 1;
  if (node && span > 24) drawName(labels[node.label], left + 4, top + 13, span - 7);
  if (node && node === hovered) pen.strokeRect(left + 0.5, top + 0.5, span - 1, ROW - 2);
}

function draw() {
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  pen.font = FONT;
  pen.strokeStyle = getComputedStyle(document.body).color;
  const first = topOf(0), height = canvas.clientHeight;
  rows.forEach((row, level) => {
    const top = first + (inverted ? level : -level) * ROW;
    if (top > -ROW && top < height) for (const box of row) drawBox(box, top, level < focus.level);
  });
}

// What the user does.

// Within a run of thin nodes the pointer still picks one, so that all of them can be reached.
function nodeAt({ offsetX, offsetY }) {
  const below = Math.floor((offsetY - topOf(0)) / ROW);
  const box = rows[inverted ? below : -below]
    ?.find(({ x, width }) => offsetX >= x && offsetX < x + width);
  if (!box?.thin) return box?.node;
  let rest = ((offsetX - box.x) * size(focus)) / canvas.clientWidth;
  return box.thin.find((node) => (rest -= size(node)) < 0);
}

function hover(node, pointer) {
  const tip = $("tooltip");
  tip.hidden = !node;
  canvas.style.cursor = node ? "pointer" : "";
  if (node !== hovered) {
    hovered = node;
    if (node) tip.replaceChildren(...describe(node));
    draw();
  }
  if (!node) return;
  const x = Math.max(8, Math.min(pointer.clientX + 14, innerWidth - tip.offsetWidth - 8));
  const fitsBelow = pointer.clientY + 20 + tip.offsetHeight < innerHeight;
  const y = fitsBelow ? pointer.clientY + 20 : Math.max(0, pointer.clientY - 14 - tip.offsetHeight);
  tip.style.transform = `translate(${x}px, ${y}px)`;
}

function zoom(node) {
  if (!node) return;
  focus = node;
  hovered = undefined;
  $("tooltip").hidden = true;
  $("reset").disabled = node === root;
  $("status").textContent = node !== root
    ? `Zoomed to ${percent(share(size(node), size(root)))}: ${labels[node.label].text}`
    : root.end ? "Click a frame to zoom. Press / to search and Esc to reset."
      : "The recording has no samples.";
  layOut();
}

// Names such as operator[] or f(int) are more often meant as they stand, so both readings count.
function matcher(text) {
  const exactCase = text !== text.toLowerCase();
  let pattern = null;
  try {
    pattern = new RegExp(text, exactCase ? "" : "i");
  } catch {
    // Not a regular expression, or not yet.
  }
  return (name) => (exactCase ? name : name.toLowerCase()).includes(text) || !!pattern?.test(name);
}

function search() {
  const text = $("search").value;
  matches = null;
  $("matched").textContent = "";
  if (!text) return;
  const accepts = matcher(text), { count, starts, frames } = stacks;
  const sizes = byBaseline ? stacks.baseline : stacks.period;
  let matched = 0;
  matches = Uint8Array.from(labels, (label, number) => number !== ALL && accepts(label.text));
  lastMatch = new Uint32Array(count);
  for (let stack = 0; stack < count; stack++) {
    const start = starts[stack], end = starts[stack + 1];
    let level = end - start;
    while (level && !matches[frames[inverted ? end - level : start + level - 1]]) level--;
    lastMatch[stack] = level;
    if (level) matched += sizes[stack];
  }
  $("matched").textContent = matched ? `${percent(share(matched, size(root)))} matched` : "No match";
}

function rebuild() {
  order = Uint32Array.from({ length: stacks.count }, (_, stack) => stack);
  root = makeNode(null, ALL, 0, stacks.count);
  $("invert").setAttribute("aria-pressed", inverted);
  $("baseline").setAttribute("aria-pressed", byBaseline);
  $("summary").textContent = [event.name, sampleCount(root.samples), amount(root.period)]
    .filter(Boolean).join(" · ");
  search();
  zoom(root);
  $("view").scrollTop = inverted ? 0 : $("view").scrollHeight;
  draw();
}

function chooseEvent(index) {
  event = profile.events[index] ?? { name: "", caveats: "", count: 0, paths: [] };
  stacks = decode(event);
  byBaseline = false;
  $("event").selectedIndex = index;
  $("baseline").hidden = !event.compared;
  $("caveats").textContent = event.caveats.replaceAll("; ", " · ").trim();
  showLegend();
  rebuild();
}

function sibling(step) {
  const all = (focus.parent?.children ?? []).filter((node) => size(node) > 0);
  return all[all.indexOf(focus) + step];
}

function widestChild() {
  return childrenOf(focus).reduce((best, node) => (size(node) > (best ? size(best) : 0) ? node : best), null);
}

const KEYS = {
  "/": () => $("search").select(),
  i: () => $("invert").click(),
  b: () => event.compared && $("baseline").click(),
  ArrowUp: () => zoom(inverted ? focus.parent : widestChild()),
  ArrowDown: () => zoom(inverted ? widestChild() : focus.parent),
  ArrowLeft: () => zoom(sibling(-1)),
  ArrowRight: () => zoom(sibling(1)),
  Escape: () => {
    if (focus === root || document.activeElement === $("search")) $("search").value = "";
    canvas.focus({ preventScroll: true });
    search();
    zoom(root);
  },
};

function pressKey(press) {
  const typing = press.target.matches("input, select") && press.key !== "Escape";
  const modified = press.ctrlKey || press.metaKey || press.altKey;
  const action = modified ? press.key === "f" && !press.altKey && KEYS["/"] : !typing && KEYS[press.key];
  if (!action) return;
  press.preventDefault();
  action();
}

document.title = $("title").textContent = profile.title;
$("event").append(...profile.events.map(({ name }) => element("option", name)));
$("event").hidden = profile.events.length < 2;
$("event").onchange = () => chooseEvent($("event").selectedIndex);
$("invert").onclick = () => { inverted = !inverted; rebuild(); };
$("baseline").onclick = () => { byBaseline = !byBaseline; rebuild(); };
$("reset").onclick = () => zoom(root);
$("search").oninput = () => { search(); draw(); };
$("view").onscroll = draw;
canvas.onmousemove = (pointer) => hover(nodeAt(pointer), pointer);
canvas.onmouseleave = () => hover(undefined);
canvas.onclick = (pointer) => zoom(nodeAt(pointer));
document.onkeydown = pressKey;
chooseEvent(Math.max(0, profile.events.findIndex(({ count }) => count)));
new ResizeObserver(layOut).observe($("view"));
