"use strict";
// What every script shares. Text from a bag only ever goes through textContent or fillText.
const TIP = document.getElementById("tip"),
  FONT = "12px system-ui, sans-serif";
const ARRAYS = {
  float64: Float64Array,
  float32: Float32Array,
  int32: Int32Array,
  uint16: Uint16Array,
  uint8: Uint8Array,
};
const getColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const formatCount = (n, noun) =>
  `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
const formatProbability = (p) =>
  (p > 0 && p < 0.001) || p > 1e4 ? p.toExponential(2) : p.toFixed(p > 0.9999 && p < 1 ? 6 : 4);
const formatRoughProbability = (p) => (p > 0.99 ? "> 0.99" : p < 0.01 ? "< 0.01" : p.toFixed(2));
const roundForDisplay = (value) => +value.toPrecision(Math.abs(value) < 1e4 ? 4 : 9);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const joinPhrases = (parts, separator = ", ") => parts.filter(Boolean).join(separator);

// The page's data, with its compressed arrays unpacked.
async function readData() {
  const jobs = [];
  const data = JSON.parse(document.getElementById("data").textContent, function (key, value) {
    if (!value?.packed) return value;
    const bytes = new Blob([Uint8Array.from(atob(value.data), (c) => c.charCodeAt(0))]);
    const inflated = new Response(bytes.stream().pipeThrough(new DecompressionStream("deflate")));
    jobs.push(
      inflated.arrayBuffer().then((buffer) => {
        this[key] = new ARRAYS[value.packed](buffer);
      }),
    );
    return null;
  });
  await Promise.all(jobs);
  return data;
}

// The last index from `low` up to `high` whose value is at most `limit`, or `low` - 1.
function findLastAtMost(values, limit, low = 0, high = values.length) {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

function addElement(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

function addControl(parent, tag, label, properties) {
  return Object.assign(addElement(parent, tag), { ariaLabel: label, title: label }, properties);
}

// A search box and a choice among `tests`. Returns a function that gives the current text and test.
function addFilter(parent, placeholder, tests, changed) {
  const box = addControl(parent, "input", placeholder, { type: "search", placeholder, oninput: changed });
  const choice = addControl(parent, "select", "Which to show", { onchange: changed });
  for (const name of Object.keys(tests)) addElement(choice, "option", "", name);
  return () => [box.value.trim().toLowerCase(), tests[choice.value]];
}

// Adds a row to a table or its body. Each cell copies its header's text and class, for a narrow screen.
function addRow(parent, tag, texts) {
  const headers = parent.closest("table").rows[0]?.cells,
    row = addElement(parent, "tr");
  texts.forEach((text, index) => {
    addElement(row, tag, headers?.[index]?.className, text).dataset.label =
      headers?.[index]?.textContent ?? "";
  });
  return row;
}

// Each entry is [sign, colour, meaning], or false. With a fourth item, a function, it is a switch.
function addLegend(parent, entries) {
  const legend = addElement(parent, "div", "legend");
  for (const [sign, name, meaning, toggle] of entries.filter(Boolean)) {
    const entry = addElement(legend, toggle ? "button" : "span", toggle ? "link" : "");
    Object.assign(addElement(entry, "i", "", sign), { ariaHidden: true }).style.color = `var(--${name})`;
    entry.append(meaning);
    if (toggle)
      Object.assign(entry, {
        title: "Show or hide",
        ariaPressed: true,
        onclick: () => {
          entry.ariaPressed = toggle();
        },
      });
  }
}
