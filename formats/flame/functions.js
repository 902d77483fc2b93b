// The panel beside the graph: a table of the functions, or of those that match, and the whole name,
// callers and callees of the chosen one. Its figures are for the whole event, whatever the zoom.
"use strict";

const MOST_ROWS = 200, MOST_NEIGHBOURS = 8, LONGEST_NAME = 36;

const selfGrowth = (label) => growth(functions.self[label], functions.oldSelf[label]);
const COLUMNS = {
  self: { title: "Self", of: (label) => share(functions.self[label], root.period), text: percent },
  total: { title: "Total", of: (label) => share(functions.total[label], root.period), text: percent },
  baseline: {
    title: "Was", hint: "Self in the baseline", compares: true, text: percent,
    of: (label) => share(functions.oldSelf[label], root.baseline),
  },
  change: { title: "Change", hint: "Of self, in points", compares: true, of: selfGrowth, text: points },
  // Labels are numbered in alphabetical order.
  name: { title: "Function", of: (label) => -label },
};

function button(text, onclick) {
  return Object.assign(element("button", text), { onclick });
}

function functionLink(label) {
  const link = button(withoutScopes(labels[label].short, ({ length }) => length <= LONGEST_NAME), () => go({ chosen: label }));
  link.title = labels[label].text;
  link.dataset.key = `function ${label}`;
  return link;
}

function columnHeading([key, { title, hint }]) {
  const isSorted = key === view.sort;
  const sorter = button(title, () => go({ sort: key, ascending: isSorted && !view.ascending }));
  const heading = element("th", sorter);
  sorter.dataset.key = `column ${key}`;
  sorter.title = hint ?? "";
  if (isSorted) heading.setAttribute("aria-sort", view.ascending === (key === "name") ? "descending" : "ascending");
  return heading;
}

function showTable() {
  const columns = Object.entries(COLUMNS).filter(([, { compares }]) => event.compared || !compares);
  const { of } = COLUMNS[view.sort], sign = view.ascending ? 1 : -1;
  functions.sorted ??= {};
  const sorted = functions.sorted[`${view.sort} ${sign}`] ??= functions.used
    .map((label) => [of(label), label]).sort((a, b) => sign * (a[0] - b[0])).map(([, label]) => label);
  const listed = sorted.filter((label) => (matches ? matches[label] : labels[label].kind !== THREAD));
  $("functions").replaceChildren(
    element("thead", element("tr", ...columns.map(columnHeading))),
    element("tbody", ...listed.slice(0, MOST_ROWS).map((label) => {
      const row = tableRow(...columns.map(([, column]) => column.text?.(column.of(label)) ?? functionLink(label)));
      row.classList.toggle("chosen", label === view.chosen);
      return row;
    })));
  $("listed").textContent = counted(listed.length, matches ? "matching function" : "function") +
    (listed.length > MOST_ROWS ? `; the first ${MOST_ROWS} are shown` : "");
}

function showNeighbours(id, neighbours) {
  const rest = neighbours.slice(MOST_NEIGHBOURS), part = (period) => percent(share(period, size(root)));
  $(id).replaceChildren(
    ...neighbours.slice(0, MOST_NEIGHBOURS).map(([label, period]) => tableRow(part(period), functionLink(label))),
    ...(rest.length ? [tableRow(part(sum(rest, ([, period]) => period)), `${grouped(rest.length)} more`)] : []),
    ...(neighbours.length ? [] : [tableRow("", "none")]));
}

function showChosen() {
  const { chosen } = view, { self, total, oldSelf, oldTotal } = functions;
  $("chosen").hidden = chosen < 0;
  if (chosen < 0) return;
  const figures = (own, all, whole) => `self ${percent(share(own, whole))}, total ${percent(share(all, whole))}`;
  const [callers, callees] = neighboursOf(chosen);
  $("name").textContent = labels[chosen].name;
  $("figures").textContent = [
    originOf(labels[chosen]), figures(self[chosen], total[chosen], root.period),
    event.compared && `baseline ${figures(oldSelf[chosen], oldTotal[chosen], root.baseline)}`,
  ].filter(Boolean).join(" · ");
  showNeighbours("callers", callers);
  showNeighbours("callees", callees);
}

// The buttons are made anew, so the keyboard's focus has to be put back.
function showPanel() {
  const key = document.activeElement.dataset.key;
  $("panel").hidden = !view.panel;
  if (!view.panel) return;
  showChosen();
  showTable();
  if (key) ($("functions").querySelector(`[data-key="${key}"]`) ?? $("name")).focus({ preventScroll: true });
}

// The clipboard's own interface is refused on pages that are not served securely.
function copyName() {
  getSelection().selectAllChildren($("name"));
  document.execCommand("copy");
}
