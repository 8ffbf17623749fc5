"use strict";
// The evidence of a lane as text: its tooltip, and the table of updates that a click opens.
const EVIDENCE_ROW_COUNT = 7;

const isInSpans = (spans, time) => spans.some(([start, end]) => start <= time && time < end);

// Returns what the gate did with the detections of `lane` between two times.
function describeGate(lane, start, end) {
  const strips = lane.gate.filter(({ times }) => findLastAtMost(times, end) > findLastAtMost(times, start));
  return [...new Set(strips.map(({ label }) => label))].join("; ");
}

const describeGateAtRow = (rows, lane, index) =>
  describeGate(lane, rows.time[index] - Math.max(rows.width, 1e-3), rows.time[index] + 1e-3);

// Returns the tooltip of `lane` at `time`. A detection may be withheld with no update, so a `tolerance` in
// seconds includes the gate's results around `time` instead of those of the row.
function describeLane(belief, lane, time, tolerance = 0) {
  const { rows } = belief,
    index = rows.at(lane.rows, time + 1e-4),
    hasRow = index >= lane.rows[0] && time <= getRowEndTime(belief, lane, index) + 1e-4;
  const states = [
    isInSpans(lane.confirmed, time) && "confirmed",
    isInSpans(belief.stale, time) && "a source is stale",
    lane.truth && (isInSpans(lane.truth, time) ? "really there" : "really not there"),
  ];
  const lines = [
    hasRow ? rows.describe(index) : `${lane.name}: no evidence`,
    tolerance
      ? describeGate(lane, time - tolerance, time + tolerance)
      : hasRow && describeGateAtRow(rows, lane, index),
    joinPhrases(states),
  ];
  return joinPhrases(lines, "\n");
}

// The updates around one row of a lane, with buttons to page through them. It is empty while closed.
class EvidencePanel {
  #element;
  #rows;
  #lane;
  #selectedIndex;

  constructor(parent, rows, lane) {
    [this.#element, this.#rows, this.#lane] = [addElement(parent, "div", "evidence"), rows, lane];
  }

  get isOpen() {
    return this.#element.hasChildNodes();
  }

  showRow(index) {
    const [first, end] = this.#lane.rows;
    if (this.isOpen) this.#element.lastChild.remove();
    else this.#addButtons();
    this.#selectedIndex = clamp(index, first, end - 1);
    const start = clamp(
      this.#selectedIndex - (EVIDENCE_ROW_COUNT >> 1),
      first,
      Math.max(end - EVIDENCE_ROW_COUNT, first),
    );
    this.#rows.addTable(
      this.#element,
      start,
      Math.min(start + EVIDENCE_ROW_COUNT, end),
      this.#selectedIndex,
      (row) => describeGateAtRow(this.#rows, this.#lane, row),
    );
  }

  #addButtons() {
    const tools = addElement(this.#element, "div", "tools");
    const actions = {
      Earlier: () => this.showRow(this.#selectedIndex - EVIDENCE_ROW_COUNT),
      Later: () => this.showRow(this.#selectedIndex + EVIDENCE_ROW_COUNT),
      Close: () => this.#element.replaceChildren(),
    };
    for (const [textContent, onclick] of Object.entries(actions))
      addControl(tools, "button", textContent, { textContent, onclick });
    if (this.#rows.width)
      addElement(
        tools,
        "span",
        "",
        "The run is downsampled. For every update: bayes-belief explain, with --from and --to.",
      );
  }
}
