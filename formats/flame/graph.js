// Lays the graph out and draws it. A box is one node, or a block of neighbours too thin to draw.
// Every fill is light in both themes, so that the one dark ink always has enough contrast.
"use strict";

const ROW = 18;
const THINNEST = 1.5; // pixels
const WIDEST_BLOCK = 60; // so that opening a block always shows more
const FONT = "12px system-ui, sans-serif";
const [INK, MATCH, BLOCK] = ["#1d1a17", "#f0a0fb", "#b4b8c0"];

const canvas = $("graph");
const pen = canvas.getContext("2d");

let rows = []; // the boxes of each level
let hovered, pointer; // a box, and the last mouse event over the graph
let largestChange = 0;

function kindColour(kind, variation, pale) {
  const [, hue, spread, saturation, light] = profile.kinds[kind];
  return `hsl(${hue + spread * variation} ${pale ? saturation / 3 : saturation}% ${pale ? 84 : light}%)`;
}

function changeColour(strength) {
  const depth = Math.sqrt(Math.min(1, Math.abs(strength)));
  return `hsl(${strength > 0 ? 4 : 214} ${90 * Math.min(1, 3 * depth)}% ${90 - 22 * depth}%)`;
}

const change = (node) =>
  (view.byFunction && node.parent ? functionGrowth(node.label) : growth(node.period, node.baseline));

function colourOf(node, pale) {
  if (matches?.[node.label]) return MATCH;
  if (event.compared) return changeColour(change(node) / largestChange / (pale ? 8 : 1));
  const label = labels[node.label];
  if (label.variation === undefined) {
    let hash = 0;
    for (let i = 0; i < label.name.length; i++) {
      hash = Math.imul(hash ^ label.name.charCodeAt(i), 0x9e3779b1);
    }
    label.variation = (hash >>> 8) / 2 ** 24;
  }
  return kindColour(label.kind, label.variation, pale);
}

const isWait = (kind) => kind === RUNNABLE || kind === BLOCKED;

function timeIn(kind) {
  const ofKind = functions.used.filter((label) => labels[label].kind === kind);
  return isWait(kind) ? ` ${amount(sum(ofKind, (label) => functions.self[label]))}` : "";
}

function showLegend() {
  const used = new Set(functions.used.map((label) => labels[label].kind));
  const entries = event.compared
    ? [["shrank", changeColour(-1)], ["same", changeColour(0)], ["grew", changeColour(1)]]
    : [...profile.kinds.keys()].filter((kind) => used.has(kind) && kind !== THREAD)
      .map((kind) => [profile.kinds[kind][0] + timeIn(kind), kindColour(kind, 0.4)]);
  if (used.has(RUNNABLE) || used.has(BLOCKED)) {
    const running = functions.used.filter((label) => !isWait(labels[label].kind));
    entries.unshift([`running ${amount(sum(running, (label) => functions.self[label]))} in:`, "none"]);
  }
  $("legend").replaceChildren(...entries.flatMap(([name, colour]) => {
    const swatch = element("i");
    swatch.style.background = colour;
    return [swatch, name];
  }));
}

// Places the parent's children from `first` up to `end`.
function placeChildren(parent, [first, end], x, scale, row) {
  const children = childrenOf(parent);
  let block = null;
  for (let i = first; i < Math.min(end, children.length); i++) {
    const node = children[i], width = size(node) * scale;
    if (width >= THINNEST) {
      row.push({ node, x, width });
      block = null;
    } else if (width > 0) {
      if (!block || block.width >= WIDEST_BLOCK) {
        row.push(block = { parent, range: [i, i], thin: [], x, width: 0 });
      }
      block.thin.push(node);
      block.range[1] = i + 1;
      block.width += width;
    }
    x += width;
  }
}

// Scrolls so that the zoomed frame is in view, and the root too if there is room above both.
function revealFocus() {
  const { clientHeight, scrollHeight } = $("view");
  const offset = Math.max(0, (focus.level + 2) * ROW - clientHeight / 2);
  $("view").scrollTop = view.inverted ? offset : scrollHeight - clientHeight - offset;
}

function layOut() {
  const width = $("extent").clientWidth, height = $("view").clientHeight;
  const shown = sum(zoomedNodes());
  rows = [];
  for (let node = focus; node; node = node.parent) rows[node.level] = [{ node, x: 0, width }];
  for (let row = rows[focus.level]; shown > 0;) {
    const next = [];
    for (const { node, x } of row) {
      const range = node === focus && view.block.length ? view.block : [0, Infinity];
      if (node) placeChildren(node, range, x, width / shown, next);
    }
    if (!next.length) break;
    rows.push(row = next);
  }
  // Colours are relative to the largest change in view, but one below a point stays pale.
  largestChange = 1;
  for (const { node } of event.compared ? rows.flat() : []) {
    if (node) largestChange = Math.max(largestChange, Math.abs(change(node)));
  }

  $("extent").style.height = `${Math.max(height, (rows.length + 1) * ROW)}px`;
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  revealFocus();
  hover(undefined);
}

// The top of a level on the canvas, which covers only the part that is scrolled into view.
function topOf(level) {
  const top = view.inverted ? (level + 0.5) * ROW : $("extent").clientHeight - (level + 1.5) * ROW;
  return Math.round(top - $("view").scrollTop);
}

// What a frame of this width shows.
function fittedName({ short }, room) {
  const fits = (text) => text.length * 3 < room && pen.measureText(text).width <= room;
  let text = withoutScopes(short, fits);
  const name = text.replace(/^…/, "");
  for (let length = Math.min(name.length, Math.floor(room / 5)); !fits(text); length--) {
    if (length < 2) return "";
    text = `${name.slice(0, length)}…`;
  }
  return text;
}

function drawBlock(box, left, top, span) {
  pen.fillStyle = BLOCK;
  pen.globalAlpha = 0.6;
  pen.fillRect(left, top, span, ROW - 1);
  pen.globalAlpha = 1;
  if (!matches) return;
  if (box.matchedFor !== matches) box.matched = sum(box.thin, (node) => matchedIn(node)) / sum(box.thin);
  box.matchedFor = matches;
  pen.fillStyle = MATCH;
  pen.fillRect(left, top, box.width * box.matched, ROW - 1);
}

function drawBox(box, top, isBelowFocus) {
  const { node, x, width } = box;
  const snap = (value) => Math.round(value * devicePixelRatio) / devicePixelRatio;
  const left = snap(x), span = Math.max(snap(x + width) - left - (width > 3 ? 1 : 0), 0.5);
  if (node) {
    pen.fillStyle = colourOf(node, isBelowFocus || !!matches);
    pen.fillRect(left, top, span, ROW - 1);
    pen.fillStyle = INK;
    if (span > 24) pen.fillText(box.text ??= fittedName(labels[node.label], span - 7), left + 4, top + 13);
  } else {
    drawBlock(box, left, top, span);
  }
  const hasRing = node === focus && canvas.matches(":focus-visible");
  if (hasRing || box === hovered || (node && node.label === view.chosen)) {
    pen.lineWidth = hasRing ? 2 : 1;
    pen.strokeRect(left + 0.5, top + 0.5, span - 1, ROW - 2);
  }
}

function draw() {
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  pen.font = FONT;
  pen.strokeStyle = getComputedStyle(document.body).color;
  const first = topOf(0), height = canvas.clientHeight;
  rows.forEach((row, level) => {
    const top = first + (view.inverted ? level : -level) * ROW;
    if (top > -ROW && top < height) for (const box of row) drawBox(box, top, level < focus.level);
  });
}

function boxAt({ clientX, clientY }) {
  const { left, top } = canvas.getBoundingClientRect();
  const below = Math.floor((clientY - top - topOf(0)) / ROW), across = clientX - left;
  return rows[view.inverted ? below : -below]?.find(({ x, width }) => across >= x && across < x + width);
}

function describe({ node, thin }) {
  const part = (name, { period, samples }) =>
    tableRow(name, percent(share(period, root.period)), amount(period), counted(samples, "sample"));
  const added = (nodes) => ({ period: sum(nodes, (n) => n.period), samples: sum(nodes, (n) => n.samples) });
  if (thin) {
    return [element("b", counted(thin.length, "thin frame")), element("div", "Click to open"),
      element("table", part("Total", added(thin)))];
  }
  const label = labels[node.label];
  const table = element("table", part(view.inverted && node.level === 1 ? "Self" : "Total", node));
  if (!view.inverted) {
    const { period, samples } = added(childrenOf(node));
    table.append(part("Self", { period: node.period - period, samples: node.samples - samples }));
  }
  if (event.compared) {
    table.append(
      tableRow("Baseline", percent(share(node.baseline, root.baseline)), amount(node.baseline)),
      tableRow("Change", points(growth(node.period, node.baseline)), "points"),
      tableRow("In all stacks", points(functionGrowth(node.label)), "points"));
  }
  return [element("b", label.short), element("div", node.parent ? originOf(label) : ""), table];
}

const originOf = ({ dso, kind }) => [dso, kind !== USER && profile.kinds[kind][0]].filter(Boolean).join(", ");

// Shows the tooltip for a mouse event, or hides it.
function hover(at) {
  const tip = $("tooltip"), box = at && boxAt(at);
  pointer = at;
  tip.hidden = !box;
  canvas.style.cursor = box ? "pointer" : "";
  if (box && box !== hovered) tip.replaceChildren(...describe(box));
  hovered = box;
  draw();
  if (!box) return;
  const x = Math.max(8, Math.min(at.clientX + 14, innerWidth - tip.offsetWidth - 8));
  const fitsBelow = at.clientY + 20 + tip.offsetHeight < innerHeight;
  const y = fitsBelow ? at.clientY + 20 : Math.max(0, at.clientY - 14 - tip.offsetHeight);
  tip.style.transform = `translate(${x}px, ${y}px)`;
}
