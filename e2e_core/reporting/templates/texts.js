// Filters, sorts and renders the rows built by reporting/outputs.py. search.js must precede this script.
// User data is inserted only as text nodes, never as HTML.
// The filter state is stored in the URL fragment, so that the browser's Back button restores it.

const PAGE_SIZE = 100; // rows rendered at a time
const MIN_LABELED_PERCENT = 5; // a heat map cell with a lower attention weight shows no number
const MAX_LIGHT_CELL_PERCENT = 55; // a heat map cell with a higher attention weight has white text
const METHOD_LABELS = { model: "by the model", composed: "composed", plain: "with plain statements", none: "refused" };
const ERROR_KINDS = ["missing", "added", "wrong", "repeated", "cut_off", "refused"];
// The values of the `finding` parameter that stand for several kinds.
const FINDING_GROUPS = { error: ERROR_KINDS, problem: [...ERROR_KINDS, "doubt"] };
// Value of the `order` parameter -> comparator. BLEU is in [0, 1], so rows without references sort last.
const COMPARATORS = {
  "": compareSeverity,
  lowest: (rowA, rowB) => (rowA.bleu ?? 2) - (rowB.bleu ?? 2),
  highest: (rowA, rowB) => (rowB.bleu ?? -1) - (rowA.bleu ?? -1),
  file: () => 0,
};

const rows = JSON.parse(document.getElementById("rows").textContent);
const filterForm = document.getElementById("filters");
const rowCountLabel = document.getElementById("row-count");
const clearFiltersLink = document.getElementById("clear-filters");
const rowContainer = document.getElementById("row-container");
const showMoreButton = document.getElementById("show-more");
const slotNames = [...filterForm.elements.slot.options].map(option => option.value).filter(Boolean);
let matchingRows = [];
let query;

// Compares the severity keys lexicographically, which sorts the worst row first.
function compareSeverity(rowA, rowB) {
  const differences = rowA.severityKey.map((value, index) => value - rowB.severityKey[index]);
  return differences.find(difference => difference !== 0) ?? 0;
}

// Returns whether the row has a finding of a kind or a group. An empty `slot` matches any slot.
function hasFinding(row, finding, slot) {
  const kinds = FINDING_GROUPS[finding] ?? [finding];
  return row.findings.some(([kind, findingSlot]) => kinds.includes(kind) && (!slot || findingSlot === slot));
}

function matchesSlotFilter(row, { slot, finding }) {
  if (finding) return hasFinding(row, finding, slot);
  return !slot || row.pairs.some(([name]) => name === slot) || hasFinding(row, "problem", slot);
}

function createElement(tagName, properties, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

function createList(className, items) {
  return createElement("ul", { className }, ...items.map(item => createElement("li", {}, item)));
}

// Returns a <details> element that calls `createChildren` when it is first opened.
function createLazyDetails(label, createChildren) {
  const details = createElement("details", {}, createElement("summary", {}, label));
  details.addEventListener("toggle", () => {
    details.append(...createChildren());
    highlightMatches(rowContainer, query);
  }, { once: true });
  return details;
}

// Returns an unaligned span as a string, and an aligned span as a <mark> element labeled with its slot.
function renderSpan([substring, slot, value], row) {
  if (slot === undefined) return substring;
  const className = hasFinding(row, "error", slot) ? "faulty" : hasFinding(row, "doubt", slot) ? "unverified" : "";
  const highlight = createElement("mark", { className }, substring);
  const containsValue = normalizeText(substring).includes(normalizeText(value));
  highlight.dataset.slotLabel = containsValue ? slot : `${slot}[${value}]`;
  return highlight;
}

function renderHeatMapCell(percent) {
  const properties = { style: `--weight: ${percent}%`, className: percent > MAX_LIGHT_CELL_PERCENT ? "dark" : "" };
  return createElement("td", properties, percent >= MIN_LABELED_PERCENT ? percent : "");
}

// Returns the caption and the table of an attention map. `weights` are percentages, indexed by word and slot.
function renderHeatMap({ slots, words, weights }) {
  const headerCells = slots.map(slot => createElement("th", { scope: "col" }, createElement("span", {}, slot)));
  const headerRow = createElement("tr", {}, createElement("td"), ...headerCells);
  const bodyRows = words.map((word, index) =>
    createElement("tr", {}, createElement("th", { scope: "row" }, word), ...weights[index].map(renderHeatMapCell)));
  const table = createElement("table", { className: "heat-map" }, headerRow, ...bodyRows);
  const caption = "For each word, the percentage of the model's attention on each value.";
  return [
    createElement("p", { className: "note" }, caption),
    createElement("div", { className: "scroll-container", tabIndex: 0 }, table),
  ];
}

function renderMRColumn(row) {
  const metadata = [`${row.set} ${row.number}`, METHOD_LABELS[row.method]];
  if (row.bleu !== null) metadata.push(`BLEU ${row.bleu.toFixed(3)}`);
  const statusBadge = createElement("b", { className: `status ${row.status}` }, row.status);
  return createElement("div", {},
    createElement("p", { className: "note" }, statusBadge, ` ${metadata.join(" · ")}`),
    createElement("p", { className: "mr", dir: "auto" }, row.mr));
}

function renderTextColumn(row) {
  const column = createElement("div", {},
    createElement("p", { className: "text", dir: "auto" }, ...row.spans.map(span => renderSpan(span, row))),
    createList("slot-errors", row.slotErrors),
    createList("warnings", row.warnings));
  if (row.omitted.length) {
    column.append(createElement("p", { className: "note omitted" }, `Omitted: ${row.omitted.join(", ")}`));
  }
  if (row.attention) column.append(createLazyDetails("Heat map", () => renderHeatMap(row.attention)));
  return column;
}

function renderReferencesColumn(row) {
  const [firstReference, ...otherReferences] = row.references;
  const column = createElement("div", { className: "references" });
  if (firstReference) column.append(createElement("p", { dir: "auto" }, firstReference));
  if (otherReferences.length) {
    column.append(createLazyDetails(`${otherReferences.length} more`, () => [createList("", otherReferences)]));
  }
  return column;
}

function renderRow(row) {
  const columns = [renderMRColumn(row), renderTextColumn(row), renderReferencesColumn(row)];
  return createElement("article", { tabIndex: -1 }, ...columns);
}

// Appends the next PAGE_SIZE matching rows and returns their elements.
function appendNextPage() {
  const start = rowContainer.children.length;
  const articles = matchingRows.slice(start, start + PAGE_SIZE).map(renderRow);
  rowContainer.append(...articles);
  highlightMatches(rowContainer, query);
  showMoreButton.hidden = rowContainer.children.length === matchingRows.length;
  const countText = `${matchingRows.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")} rows`;
  rowCountLabel.textContent = matchingRows.length
    ? `${countText}.`
    : `No row matches: ${countText}. Use fewer words, or clear a filter.`;
  return articles;
}

// Filters and sorts the rows by the values of the form, and renders the first page.
function applyFilters() {
  const filters = Object.fromEntries(new FormData(filterForm));
  query = parseQuery(filters.search, filters.within, slotNames);
  clearFiltersLink.hidden = !Object.values(filters).some(Boolean);
  matchingRows = rows.filter(row =>
    ["set", "status", "method"].every(key => !filters[key] || row[key] === filters[key]) &&
    (!filters.proofread || row.needsProofreading) &&
    matchesSlotFilter(row, filters) &&
    matchesQuery(row, query));
  matchingRows.sort(COMPARATORS[filters.order]);
  rowContainer.replaceChildren();
  appendNextPage();
}

function loadFiltersFromUrl() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  for (const control of filterForm.elements) {
    control.value = parameters.get(control.name) ?? "";
    if (control.selectedIndex < 0) control.value = ""; // the value is not an option of this <select>
  }
  applyFilters();
}

function saveFiltersToUrl() {
  const nonemptyFilters = [...new FormData(filterForm)].filter(([, value]) => value);
  history.replaceState(null, "", `#${new URLSearchParams(nonemptyFilters)}`);
}

function focusSection(section) {
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  section.scrollIntoView();
}

// A link's fragment is either a section ID, which must not overwrite the filters in the URL, or a set of filters.
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.addEventListener("click", event => {
    event.preventDefault();
    const section = document.getElementById(link.hash.slice(1));
    if (!section) location.hash = link.hash || "all"; // an empty fragment would scroll to the top
    focusSection(section ?? document.getElementById("texts"));
  });
}
filterForm.addEventListener("input", () => {
  saveFiltersToUrl();
  applyFilters();
});
filterForm.addEventListener("submit", event => event.preventDefault());
showMoreButton.addEventListener("click", () => appendNextPage()[0].focus());
addEventListener("hashchange", loadFiltersFromUrl);
loadFiltersFromUrl();
