"use strict";
// The list of a belief's lanes, with its search box, its filter and "Show more".
//
// A lane's elements are reused for as long as it is listed, so they keep their focus, gesture and evidence.
const LANES_PER_PAGE = 16;
const MIN_LANES_FOR_SEARCH = 5;

class LaneList {
  #belief;
  #context;
  #rendered = new Map(); // {element, chart} by lane, in the order of the list
  #maxCount = LANES_PER_PAGE;
  #pickedLane = null;
  #getFilter = () => ["", () => true];
  #status;
  #container;
  #moreButton;

  constructor(parent, belief, context, getLeftMargin) {
    [this.#belief, this.#context] = [belief, context];
    const tools = addElement(parent, "div", "tools");
    if (belief.lanes.length >= MIN_LANES_FOR_SEARCH) {
      const predicates = { All: () => true };
      for (const { state } of belief.lanes)
        predicates[state[0].toUpperCase() + state.slice(1)] = (lane) => lane.state === state;
      this.#getFilter = addFilter(tools, "Find an id", predicates, () => this.#search(null));
    }
    this.#status = addElement(tools, "span", "", "Drag to zoom, and click for the evidence.");
    TIME.addButtons(tools);
    const table = addElement(parent, "div");
    addTimeAxis(addElement(table, "div", "axis"), getLeftMargin);
    this.#container = addElement(table, "div", "lanes");
    this.#moreButton = addControl(parent, "button", "Show more", {
      textContent: "Show more",
      onclick: () => {
        this.#maxCount = this.#rendered.size + LANES_PER_PAGE;
        this.#render([...this.#rendered.keys()]);
      },
    });
    if (this.#isPaged) TIME.addEventListener("change", () => this.#render(this.#findLanesInUse()));
    this.#render([]);
  }

  // Lists `lane` first, as if it had been searched for.
  pickLane(lane) {
    this.#search(lane);
  }

  get #isPaged() {
    return this.#belief.lanes.length > LANES_PER_PAGE;
  }

  // Starts at the first page. The first lane is scrolled into view, and becomes the centre of a zoom.
  #search(pickedLane) {
    [this.#pickedLane, this.#maxCount] = [pickedLane, LANES_PER_PAGE];
    this.#render([]);
    const [firstLane] = this.#rendered.keys();
    const [text] = this.#getFilter(),
      result = pickedLane || text ? firstLane : null;
    TIME.setTarget(result ? [findKeyTime(this.#belief.rows, result)] : null);
    // An id that is not on a landmark map has no lane, but the map shows it.
    this.#context.dispatchEvent(new CustomEvent("search", { detail: result?.name ?? text }));
    if (firstLane) this.#rendered.get(firstLane).element.scrollIntoView({ block: "nearest" });
  }

  // Returns the lanes that a zoom must not remove. That is all of them while one has the focus, because
  // removing any would move that one from under the user's fingers.
  #findLanesInUse() {
    const hasFocus = this.#container.contains(document.activeElement);
    return [...this.#rendered]
      .filter(([, { element }]) => hasFocus || element.querySelector(".evidence:not(:empty)"))
      .map(([lane]) => lane);
  }

  // Returns the picked lane, an exact match of the search text, and then the other matches.
  #findMatches() {
    const { lanes, rows } = this.#belief,
      [text, predicate] = this.#getFilter(),
      [start, end] = TIME.ranges[0];
    const hasUpdatesInWindow = (lane) => rows.at(lane.rows, end) > rows.at(lane.rows, start);
    const isMatch = (lane) =>
      predicate(lane) &&
      (this.#followsWindow ? hasUpdatesInWindow(lane) : lane.name.toLowerCase().includes(text));
    const getPriority = (lane) => 2 * (lane === this.#pickedLane) + (lane.name.toLowerCase() === text);
    return lanes
      .filter((lane) => lane === this.#pickedLane || isMatch(lane))
      .sort((a, b) => getPriority(b) - getPriority(a));
  }

  get #followsWindow() {
    return this.#isPaged && TIME.isZoomed && !this.#getFilter()[0];
  }

  // Lists `keptLanes`, whose elements are not moved, and then the matches that fit.
  #render(keptLanes) {
    const matches = this.#findMatches(),
      previous = this.#rendered;
    const lanes = [...new Set([...keptLanes, ...matches])].slice(0, this.#maxCount);
    this.#rendered = new Map();
    for (const lane of lanes) {
      const entry = previous.get(lane) ?? addLane(this.#container, this.#belief, lane, this.#context);
      if (!keptLanes.includes(lane)) this.#container.append(entry.element);
      this.#rendered.set(lane, entry);
      previous.delete(lane);
    }
    for (const { element, chart } of previous.values()) {
      chart.remove();
      element.remove();
    }
    const listedCount = matches.filter((lane) => this.#rendered.has(lane)).length;
    this.#moreButton.hidden = listedCount === matches.length;
    if (this.#belief.lanes.length >= MIN_LANES_FOR_SEARCH)
      this.#status.textContent = `${listedCount} of ${matches.length.toLocaleString("en")}${
        this.#followsWindow ? " in this window" : ""
      }`;
  }
}

// Returns the time of a lane's last decision, or else of its first hit or update. A lane that is confirmed
// from its first update on, as a landmark is by its prior, has no decision to show.
function findKeyTime(rows, lane) {
  const [first, end] = lane.rows;
  if (first === end) return lane.truth?.[0]?.[0] ?? TIME.centre[0];
  const hitIndex = rows.hits.subarray(first, end).findIndex(Boolean);
  const decisionTime = lane.confirmed.at(-1)?.[lane.is_released ? 1 : 0];
  return decisionTime > rows.time[first] + 1e-3 ? decisionTime : rows.time[first + Math.max(hitIndex, 0)];
}
