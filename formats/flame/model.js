// The profile that flame.c writes, and what is worked out from it.
//
// No tree is built up front. A node is a range of `order`, the list of the stacks that pass through
// it, and finds its children when it is first wide enough to show them. So the work follows what is
// on screen, and the inverted view is the same walk from the other end of each stack.
"use strict";

const [USER, KERNEL, INLINED, UNKNOWN, THREAD, CUT, RUNNABLE, BLOCKED] = [0, 1, 2, 3, 4, 5, 6, 7];

const $ = (id) => document.getElementById(id);
const profile = JSON.parse($("profile").textContent);
// A label is a frame's name. `text` is what a search looks at, and `short` what a frame shows.
const labels = profile.frames.map(([kind, name, dso, short = name]) => {
  const suffix = kind === UNKNOWN && dso && !name.includes(dso) ? ` ${dso}` : "";
  return { kind, name, dso, text: name + suffix, short: short + suffix };
});
const ALL = labels.push({ kind: THREAD, name: "all", dso: "", text: "all", short: "all" }) - 1;

// What the user has chosen. page.js keeps it in the address.
let view = {};
let event, stacks, order, root, focus;
let functions; // by label: self and total period, here and in the baseline
let matches = null; // by label; null without a search
let lastMatch; // by stack: the deepest level at which it matches, or 0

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

// A recursive function counts once for each stack.
function addUpFunctions() {
  const { count, starts, frames, period, baseline } = stacks;
  const [self, total, oldSelf, oldTotal] = [0, 0, 0, 0].map(() => new Float64Array(labels.length));
  const seenIn = new Int32Array(labels.length).fill(-1);
  for (let stack = 0; stack < count; stack++) {
    const end = starts[stack + 1];
    self[frames[end - 1]] += period[stack];
    oldSelf[frames[end - 1]] += baseline[stack];
    for (let at = starts[stack]; at < end; at++) {
      const label = frames[at];
      if (seenIn[label] === stack) continue;
      seenIn[label] = stack;
      total[label] += period[stack];
      oldTotal[label] += baseline[stack];
    }
  }
  const used = [...labels.keys()].filter((label) => seenIn[label] >= 0);
  return { self, total, oldSelf, oldTotal, used };
}

// The callers and the callees of a function, each as [label, period], largest first. A stack
// counts once for each: through the function's outermost frame, and through its innermost.
function neighboursOf(label) {
  const { count, starts, frames } = stacks, sizes = stackSizes();
  const callers = new Map(), callees = new Map();
  const add = (map, key, stack) => map.set(key, (map.get(key) ?? 0) + sizes[stack]);
  for (let stack = 0; stack < count; stack++) {
    const start = starts[stack], end = starts[stack + 1];
    let first = start, last = end - 1;
    while (first < end && frames[first] !== label) first++;
    if (first === end || !sizes[stack]) continue;
    while (frames[last] !== label) last--;
    if (first > start) add(callers, frames[first - 1], stack);
    if (last < end - 1) add(callees, frames[last + 1], stack);
  }
  return [callers, callees].map((map) => [...map].sort((a, b) => b[1] - a[1]));
}

// The label of a stack at a level, the root being level 0; -1 past its end.
function labelAt(stack, level) {
  const start = stacks.starts[stack], end = stacks.starts[stack + 1];
  return level > end - start ? -1 : stacks.frames[view.inverted ? end - level : start + level - 1];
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
  if (view.inverted) node.children.sort((a, b) => b.period - a.period);
  return node.children;
}

function pathOf(node) {
  const path = [];
  for (; node.parent; node = node.parent) path.push(node.label);
  return path.reverse();
}

// Goes as far along the path as this event's stacks do.
function nodeAtPath(path) {
  let node = root;
  for (const label of path) {
    const child = childrenOf(node).find((other) => other.label === label);
    if (!child || !size(child)) break;
    node = child;
  }
  return node;
}

// The nodes that fill the graph's width: the one that is zoomed to, or an opened block's.
const zoomedNodes = () => (view.block.length ? childrenOf(focus).slice(...view.block) : [focus]);

const stackSizes = () => (view.byBaseline ? stacks.baseline : stacks.period);
const size = (node) => (view.byBaseline ? node.baseline : node.period);
const sum = (nodes, of = size) => nodes.reduce((total, node) => total + of(node), 0);
const share = (part, whole) => (whole ? (100 * part) / whole : 0);
const growth = (now, before) => share(now, root.period) - share(before, root.baseline);
const functionGrowth = (label) => growth(functions.total[label], functions.oldTotal[label]);

// Whether most of the stacks are not in the baseline, as when the two programs have other roots.
function stacksDiffer() {
  let fresh = 0, all = 0;
  for (let stack = 0; stack < stacks.count; stack++) {
    all += stacks.period[stack];
    if (!stacks.baseline[stack]) fresh += stacks.period[stack];
  }
  return fresh > 0.9 * all;
}

// Case matters only if the text has a capital. Throws if a pattern is wrong.
function matcher(text) {
  const exactCase = text !== text.toLowerCase();
  if (view.regex) {
    const pattern = new RegExp(text, exactCase ? "" : "i");
    return (label) => pattern.test(label.text);
  }
  return exactCase
    ? (label) => label.text.includes(text) || label.short.includes(text)
    : (label) => (label.lower ??= `${label.text}\n${label.short}`.toLowerCase()).includes(text);
}

function findMatches(text) {
  const accepts = matcher(text), { count, starts, frames } = stacks, { inverted } = view;
  const found = new Uint8Array(labels.length);
  for (const label of functions.used) found[label] = accepts(labels[label]);
  lastMatch = new Uint32Array(count);
  for (let stack = 0; stack < count; stack++) {
    const start = starts[stack], end = starts[stack + 1];
    let level = end - start;
    while (level && !found[frames[inverted ? end - level : start + level - 1]]) level--;
    lastMatch[stack] = level;
  }
  matches = found;
}

// The part of a node whose stacks match at its own level or further from the root.
function matchedIn(node, sizes = stackSizes()) {
  const level = Math.max(node.level, 1);
  let matched = 0;
  for (let i = node.start; i < node.end; i++) {
    if (lastMatch[order[i]] >= level) matched += sizes[order[i]];
  }
  return matched;
}

// Text.

const percent = (value) => `${value.toFixed(2)}%`;
const points = (value) => `${value < 0 ? "" : "+"}${value.toFixed(2)}`;
const grouped = (value) => value.toLocaleString("en-US");
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

function amount(period) {
  if (!event.time || !period) return grouped(period);
  const [unit, scale] = period >= 1e9 ? ["s", 1e9] : period >= 1e6 ? ["ms", 1e6] : ["µs", 1e3];
  return `${(period / scale).toFixed(2)} ${unit}`;
}

// Drops outer scopes until the name fits, since the function's own name comes last.
function withoutScopes(name, fits) {
  let text = name;
  for (let at = 0; !fits(text) && (at = name.indexOf("::", at) + 2) > 1;) text = `…${name.slice(at)}`;
  return text;
}

function element(tag, ...contents) {
  const made = document.createElement(tag);
  made.append(...contents);
  return made;
}

const tableRow = (...cells) => element("tr", ...cells.map((cell) => element("td", cell)));
