// What the user does. Each action makes a new view, which goes into the address and is then shown,
// so a reload, a link and the Back button all show a view in the same way.
"use strict";

const NO_EVENT = { name: "", caveats: "", count: 0, paths: [] };

// An address may have been edited, so each value is checked as it is read.
const numbers = (text) => (/^\d+(\.\d+)*$/.test(text) ? text.split(".").map(Number) : []);
const flag = (text) => text === "1";
const index = (list) => (text) => (/^\d+$/.test(text) && list[text] ? Number(text) : undefined);
const FIELDS = {
  event: [index(profile.events), Math.max(0, profile.events.findIndex(({ count }) => count))],
  inverted: [flag, false],
  byBaseline: [flag, false],
  otherColours: [flag, false], // than the ones that suit the comparison
  zoom: [numbers, []],
  block: [numbers, []],
  search: [String, ""],
  regex: [flag, false],
  chosen: [index(labels), -1],
  panel: [flag, innerWidth >= 900],
  sort: [(text) => (Object.keys(COLUMNS).includes(text) ? text : undefined), "self"],
  ascending: [flag, false],
};
const written = (value) => (Array.isArray(value) ? value.join(".") : `${typeof value === "boolean" ? +value : value}`);

function viewInAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(Object.entries(FIELDS).map(([key, [read, usual]]) =>
    [key, (given.has(key) ? read(given.get(key)) : undefined) ?? usual]));
}

function addressOf(wanted) {
  const unusual = Object.entries(FIELDS).filter(([key, [, usual]]) => written(wanted[key]) !== written(usual));
  return `#${new URLSearchParams(unusual.map(([key]) => [key, written(wanted[key])]))}`;
}

function showMatched() {
  const whole = matchedIn(root), old = event.compared ? matchedIn(root, stacks.baseline) : 0;
  const now = event.compared ? matchedIn(root, stacks.period) : whole, zoomed = zoomedNodes();
  const isZoomed = zoomed[0] !== root;
  const parts = [`${percent(share(now, root.period))} ${isZoomed ? "of all" : "matched"}`];
  if (isZoomed) parts.unshift(`${percent(share(sum(zoomed, (node) => matchedIn(node)), sum(zoomed)))} of the zoom`);
  if (event.compared) parts.push(`${percent(share(old, root.baseline))} of the baseline`);
  $("matched").textContent = now || old ? parts.join(" · ") : "No match";
}

function search() {
  matches = null;
  $("matched").textContent = "";
  try {
    if (view.search.trim()) findMatches(view.search.trim());
  } catch {
    $("matched").textContent = "Not a regular expression";
  }
}

function showStatus() {
  const zoomed = zoomedNodes(), samples = sum(zoomed, (node) => node.samples);
  const name = view.block.length ? counted(zoomed.length, "thin frame") : labels[focus.label].short;
  $("reset").disabled = zoomed[0] === root;
  $("status").textContent = zoomed[0] !== root
    ? `Zoomed to ${percent(share(sum(zoomed), size(root)))}: ${name} · ${amount(sum(zoomed))} · ${counted(samples, "sample")}`
    : root.end ? "Click a frame to zoom, or use the arrow keys. Press / to search and Esc to reset."
      : "The recording has no samples.";
}

function showControls() {
  const pressed = {
    invert: view.inverted, baseline: view.byBaseline, colours: view.byFunction, regex: view.regex, table: view.panel,
  };
  for (const [id, value] of Object.entries(pressed)) $(id).setAttribute("aria-pressed", value);
  $("baseline").hidden = $("colours").hidden = !event.compared;
  $("event").selectedIndex = view.event;
  if ($("search").value !== view.search) $("search").value = view.search;
  $("caveats").textContent = event.caveats.replace(/^; /, "").replaceAll("; ", " · ");
  $("summary").textContent = [
    event.name, counted(root.samples, "sample"), amount(root.period),
    event.compared && `baseline ${counted(event.baselineSamples, "sample")}, ${amount(root.baseline)}`,
  ].filter(Boolean).join(" · ");
}

function show(wanted) {
  const before = view, changed = (...keys) => keys.some((key) => written(wanted[key]) !== written(before[key]));
  view = wanted;
  if (changed("event")) {
    event = profile.events[view.event] ?? NO_EVENT;
    stacks = decode(event);
    functions = addUpFunctions();
    event.stacksDiffer = event.compared && stacksDiffer();
    showLegend();
  }
  view.byBaseline &&= !!event.compared;
  view.byFunction = view.otherColours !== !!event.stacksDiffer;
  if (COLUMNS[view.sort].compares && !event.compared) view.sort = "self";
  if (changed("event", "inverted")) {
    order = new Uint32Array(stacks.count).map((_, stack) => stack);
    root = makeNode(null, ALL, 0, stacks.count);
  }
  focus = nodeAtPath(view.zoom);
  if (focus.level < view.zoom.length || !sum(zoomedNodes())) view.block = [];
  if (changed("event", "inverted", "search", "regex")) search();
  if (matches) showMatched();
  showControls();
  showStatus();
  showPanel();
  if (changed("event", "inverted", "byBaseline", "otherColours", "zoom", "block", "panel")) layOut();
  else draw();
}

let isTyping = false; // the keystrokes of one search are one step for the Back button

function go(changes, typed = false) {
  const wanted = { ...view, ...changes }, address = addressOf(wanted);
  if (address === addressOf(view)) return;
  try {
    history[typed && isTyping ? "replaceState" : "pushState"](null, "", address);
  } catch {
    // A sandboxed frame may have no history.
  }
  isTyping = typed;
  show(wanted);
}

function zoom(node) {
  if (node) go({ zoom: pathOf(node), block: [], chosen: node.parent ? node.label : -1 });
}

function openBox(box) {
  if (box?.thin?.length > 1) go({ zoom: pathOf(box.parent), block: box.range });
  else zoom(box?.node ?? box?.thin[0]);
}

function sibling(step) {
  const all = (focus.parent?.children ?? []).filter((node) => size(node) > 0);
  return all[all.indexOf(focus) + step];
}

function widestChild() {
  const children = view.block.length ? zoomedNodes() : childrenOf(focus);
  return children.reduce((best, node) => (size(node) > (best ? size(best) : 0) ? node : best), null);
}

const outwards = () => (view.block.length ? focus : focus.parent);
const press = (id) => () => $(id).hidden || $(id).click();
const KEYS = {
  "/": () => $("search").select(),
  i: press("invert"), b: press("baseline"), f: press("colours"), t: press("table"), r: press("regex"),
  e: () => go({ event: (view.event + 1) % (profile.events.length || 1), block: [] }),
  ArrowUp: () => zoom(view.inverted ? outwards() : widestChild()),
  ArrowDown: () => zoom(view.inverted ? widestChild() : outwards()),
  ArrowLeft: () => zoom(sibling(-1)),
  ArrowRight: () => zoom(sibling(1)),
  Escape: () => {
    const clearsSearch = document.activeElement === $("search") || $("reset").disabled;
    canvas.focus({ preventScroll: true });
    if (clearsSearch && view.search) go({ search: "" });
    else zoom(root);
  },
};

function pressKey(key) {
  const isControls = key.target.matches(key.key.startsWith("Arrow") ? "input, select, aside *" : "input");
  const isModified = key.ctrlKey || key.metaKey || key.altKey;
  const action = isModified ? key.key === "f" && !key.altKey && KEYS["/"]
    : key.key === "Enter" && key.target.matches("input, select") ? () => canvas.focus({ preventScroll: true })
      : (!isControls || key.key === "Escape") && Object.hasOwn(KEYS, key.key) && KEYS[key.key];
  if (!action) return;
  key.preventDefault();
  action();
}

$("still").remove();
$("page").hidden = false;
document.title = $("title").textContent = profile.title;
$("about").textContent = profile.about;
$("damage").textContent = profile.damage;
$("damage").hidden = !profile.damage;
$("event").append(...profile.events.map(({ name }) => element("option", name)));
$("event").hidden = profile.events.length < 2;
$("event").onchange = () => {
  go({ event: $("event").selectedIndex, block: [] });
  canvas.focus({ preventScroll: true });
};
$("invert").onclick = () => go({ inverted: !view.inverted, zoom: [], block: [] });
$("baseline").onclick = () => go({ byBaseline: !view.byBaseline, block: [] });
$("colours").onclick = () => go({ otherColours: !view.otherColours });
$("regex").onclick = () => go({ regex: !view.regex });
$("table").onclick = () => go({ panel: !view.panel });
$("reset").onclick = () => zoom(root);
$("copy").onclick = copyName;
$("search").oninput = () => go({ search: $("search").value }, true);
$("search").onblur = () => { isTyping = false; };
$("view").onscroll = () => hover(pointer);
canvas.onmousemove = hover;
canvas.onmouseleave = () => hover(undefined);
canvas.onclick = (click) => openBox(boxAt(click));
canvas.onfocus = canvas.onblur = draw;
document.onkeydown = pressKey;
onpopstate = () => {
  isTyping = false;
  show(viewInAddress());
};
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
show(viewInAddress());
new ResizeObserver(layOut).observe($("view"));
