"use strict";
// A belief along the time axis: a legend, an overview of the hypotheses, and the list of their lanes.
// A lane marks any other outcome.
const COMMON_OUTCOMES = ["hit", "miss", "unseen", "vote", "shutdown", ...INVALIDATING_OUTCOMES];
const MIN_LANES_FOR_OVERVIEW = 4;

function addLanesLegend(parent, belief) {
  const { lanes, rows } = belief;
  const hasGateAction = (action) => lanes.some((lane) => lane.gate.some((strip) => strip.action === action));
  addLegend(parent, [
    ["━", "belief", "probability"],
    ["┄", "muted", "thresholds"],
    ["■", "belief", "confirmed"],
    belief.sighted && ["▮", "raw", "hit"],
    belief.sighted && ["╌", "miss", "miss"],
    belief.others.length && ["▮", "ink", joinPhrases(belief.others)],
    lanes.some((lane) => lane.truth) && ["■", "truth", "really there"],
    hasGateAction("forwarded") && ["▀", "ink", "forwarded"],
    hasGateAction("replaced") && ["█", "raw", "replaced by the estimate"],
    hasGateAction("withheld") && ["▄", "bad", "withheld"],
    belief.stale.length && ["░", "bad", "source stale"],
    belief.restarts.length && ["│", "bad", "time went back"],
    rows.width && [
      "",
      "muted",
      `Each ${+rows.width.toPrecision(2)} s shows its lowest, highest and last value.`,
    ],
  ]);
}

// Returns the width in pixels of the longest name, in the font of a lane's heading.
function measureNames(lanes) {
  const pen = document.createElement("canvas").getContext("2d");
  pen.font = "bold 15px system-ui, sans-serif";
  return Math.ceil(lanes.reduce((width, lane) => Math.max(width, pen.measureText(lane.name).width), 0)) + 8;
}

// Gives the section's maps access to the updates, by the name of a lane.
function shareUpdates(context, rows, lanesByName) {
  context.getUpdateTimes = () => [...new Set(rows.time)].sort((a, b) => a - b);
  context.getProbability = (name, time) => {
    const range = lanesByName.get(name)?.rows;
    if (!range || range[0] === range[1]) return null;
    const index = rows.at(range, time);
    return index < range[0] ? rows.prior[range[0]] : rows.last[index];
  };
  // Returns "hit" or "miss" if the lane has such an update at exactly `time`.
  context.getOutcome = (name, time) => {
    const range = lanesByName.get(name)?.rows ?? [0, 0],
      index = rows.at(range, time);
    if (index < range[0] || rows.time[index] !== time) return null;
    return rows.hits[index] ? "hit" : rows.misses[index] ? "miss" : null;
  };
}

function showLanes(parent, belief, context) {
  const { lanes } = belief;
  if (!lanes.length) return addElement(parent, "p", "muted", "Nothing was seen.");
  belief.rows = new UpdateRows(belief.rows);
  const outcomes = new Set(belief.sighted ? belief.rows.table.map(([, outcome]) => outcome) : []);
  belief.others = [...outcomes].filter((outcome) => !COMMON_OUTCOMES.includes(outcome));
  const lanesByName = new Map(lanes.map((lane) => [lane.name, lane]));
  shareUpdates(context, belief.rows, lanesByName);

  // Every time axis of the section starts to the right of the headings. A narrow screen has them above.
  const nameWidth = measureNames(lanes),
    headingWidth = clamp(nameWidth, 150, 300);
  parent.parentElement.style.setProperty("--head", `${headingWidth}px`);
  context.getLeftMargin = () => LABEL_WIDTH + (NARROW_SCREEN.matches ? 0 : headingWidth);
  const getOverviewMargin = () =>
    NARROW_SCREEN.matches ? clamp(nameWidth * 0.8, LABEL_WIDTH, 220) : context.getLeftMargin();

  addLanesLegend(parent, belief);
  if (lanes.length >= MIN_LANES_FOR_OVERVIEW)
    addOverview(parent, belief, getOverviewMargin, (lane) => list.pickLane(lane));
  const list = new LaneList(parent, belief, context, context.getLeftMargin);
  context.addEventListener("pick", ({ detail: name }) => {
    if (lanesByName.has(name)) list.pickLane(lanesByName.get(name));
  });
}
