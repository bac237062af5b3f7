// Parses a search query, matches it against the rows, and highlights the matches.

// A word or a symbol. Punctuation only separates terms.
const TERM_PATTERN = /[\p{L}\p{N}\p{M}]+|\p{S}/gu;
// By search scope, the elements of a row in which matches are highlighted.
const SCOPE_SELECTORS = { "": ".mr, .text, .references p, li", mr: ".mr", text: ".text" };

// Returns the text in lowercase, without diacritics and with straight apostrophes.
function normalizeText(text) {
  return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").replace(/[‘’]/g, "'").toLowerCase().replaceAll("ς", "σ");
}

function splitTerms(text) {
  return normalizeText(text).match(TERM_PATTERN) ?? [];
}

// Returns the `terms` that a row must contain, and a condition for each `slot[value]`. The last bracket may be open.
function parseQuery(text, scope, slotNames) {
  const conditions = [];
  const longestFirst = slotNames.toSorted((nameA, nameB) => nameB.length - nameA.length);
  const remainder = text.replace(/([^[\]]*)\[([^\]]*)(\]?)/g, (match, prefix, value, closingBracket) => {
    const normalizedPrefix = normalizeText(prefix).trimEnd();
    const slot = longestFirst.find(name => normalizedPrefix.endsWith(normalizeText(name)));
    if (!slot) return match;
    conditions.push({ slot, value: splitTerms(value).join(" "), isExact: Boolean(closingBracket) });
    return `${normalizedPrefix.slice(0, -normalizeText(slot).length)} `;
  });
  return { scope, conditions, terms: splitTerms(remainder) };
}

// Returns whether a value, or an item of a list value, equals the condition's value or, if it is open, starts with it.
function matchesCondition([slot, value], condition) {
  if (slot !== condition.slot) return false;
  const items = [value, ...value.split(/[,;]\s/)].map(item => splitTerms(item).join(" "));
  return items.some(item => condition.isExact ? item === condition.value : item.startsWith(condition.value));
}

// Returns the strings of a row that a search covers. `scope` is "mr", "text", or "" for all fields.
function getSearchFields(row, scope) {
  if (scope === "mr") return [row.mr];
  const text = row.spans.map(([substring]) => substring).join("");
  if (scope === "text") return [text];
  return [row.mr, text, ...row.references, ...row.slotErrors, ...row.warnings];
}

// Returns the normalized search fields as one string, cached on the row.
function getSearchText(row, scope) {
  row.searchTextByScope ??= {};
  row.searchTextByScope[scope] ??= normalizeText(getSearchFields(row, scope).join("\n"));
  return row.searchTextByScope[scope];
}

function matchesQuery(row, { scope, conditions, terms }) {
  return conditions.every(condition => row.pairs.some(pair => matchesCondition(pair, condition))) &&
    terms.every(term => getSearchText(row, scope).includes(term));
}

// Yields a Range for each occurrence of a term in a text node, between the offsets `start` and `end`.
function* findRanges(node, terms, start = 0, end = node.length) {
  let normalizedText = "";
  const bounds = []; // for each code unit of `normalizedText`, the offsets of its character in the node
  for (const character of node.data.slice(start, end)) {
    normalizedText += normalizeText(character);
    while (bounds.length < normalizedText.length) bounds.push([start, start + character.length]);
    start += character.length;
  }
  for (const term of terms) {
    for (let index = normalizedText.indexOf(term); index >= 0; index = normalizedText.indexOf(term, index + 1)) {
      const range = new Range();
      range.setStart(node, bounds[index][0]);
      range.setEnd(node, bounds[index + term.length - 1][1]);
      yield range;
    }
  }
}

// Highlights the terms in the rows of `container`, and each condition's value in its own slot of the MR.
function highlightMatches(container, { scope, conditions, terms }) {
  const ranges = [];
  for (const element of terms.length ? container.querySelectorAll(SCOPE_SELECTORS[scope]) : []) {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) ranges.push(...findRanges(walker.currentNode, terms));
  }
  for (const { slot, value } of conditions) {
    for (const { firstChild: node } of container.querySelectorAll(".mr")) {
      const slotIndex = node.data.toLowerCase().indexOf(`${slot.toLowerCase()}[`);
      if (slotIndex < 0) continue;
      const start = slotIndex + slot.length;
      ranges.push(...findRanges(node, splitTerms(value), start, node.data.indexOf("]", start)));
    }
  }
  CSS.highlights?.set("search-match", ranges.reduce((highlight, range) => highlight.add(range), new Highlight()));
}
