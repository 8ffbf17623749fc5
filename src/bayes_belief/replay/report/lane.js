"use strict";
// One hypothesis along the time axis: its probability curve, and the strips of events below it.
const CURVE_HEIGHT = 56, // pixels from probability 0 to 1
  STRIP_SPACING = 14,
  STRIP_HEIGHT = 10;
const MAX_Y = 1.12; // leaves a margin above probability 1
// The colour of a tick in the gate's strip, then its offset and height in pixels, by what the gate did.
const GATE_TICKS = { forwarded: ["ink", 0, 5], replaced: ["raw", 0, 12], withheld: ["bad", 6, 6] };
const INVALIDATING_OUTCOMES = ["reset", "stale", "forgotten"]; // after these, the last probability is void
const SNAP_DISTANCE = 10; // pixels within which the cursor reads an update

// Returns the time until which the probability of row `index` is valid.
function getRowEndTime({ rows, restarts }, lane, index) {
  const time = rows.time[index];
  if (INVALIDATING_OUTCOMES.includes(rows.outcome(index))) return time;
  return Math.min(
    index + 1 < lane.rows[1] ? rows.time[index + 1] : TIME.limits[0][1],
    restarts.find((restart) => restart > time) ?? Infinity,
  );
}

// Returns uPlot's data: a step curve with the extremes of downsampled rows, and gaps where no row is valid.
function makeCurve(belief, lane) {
  const { rows } = belief,
    [times, values] = [[], []];
  const addPoints = (time, ...probabilities) => {
    times.push(...probabilities.map(() => time));
    values.push(...probabilities);
  };
  for (let index = lane.rows[0]; index < lane.rows[1]; index++) {
    const [time, endTime] = [rows.time[index], getRowEndTime(belief, lane, index)];
    if (values.at(-1) == null) addPoints(time, rows.prior[index]);
    if (rows.low[index] < rows.high[index]) addPoints(time, rows.low[index], rows.high[index]);
    addPoints(time, rows.last[index]);
    addPoints(endTime, rows.last[index]);
    if (endTime < rows.time[index + 1] || INVALIDATING_OUTCOMES.includes(rows.outcome(index)))
      addPoints(endTime, null);
  }
  return times.length ? [times, values] : [TIME.limits[0], [null, null]];
}

// Calls `callback` with the index of each row of `lane` in the time window, and of one more on each side.
function forRowsInView(rows, lane, callback) {
  const [start, end] = TIME.ranges[0],
    last = Math.min(rows.at(lane.rows, end) + 1, lane.rows[1] - 1);
  for (let index = Math.max(rows.at(lane.rows, start), lane.rows[0]); index <= last; index++) callback(index);
}

// Returns a function that draws a tick at a time. Successive ticks that share a pixel are drawn once.
function makeTickPainter(pen, toX, colour, top, height) {
  let previousX;
  pen.fillStyle = getColour(colour);
  return (time) => {
    const x = Math.round(toX(time));
    if (x !== previousX) pen.fillRect(x - 1, top, 2, height);
    previousX = x;
  };
}

function fillSpans(pen, toX, spans, top, height, colour, opacity = 1) {
  Object.assign(pen, { fillStyle: getColour(colour), globalAlpha: opacity });
  for (const [start, end] of spans)
    pen.fillRect(toX(start), top, Math.max(toX(end) - toX(start), 1.5), height);
  pen.globalAlpha = 1;
}

// Draws the confirmed spans, the stale spans, the restarts and the thresholds.
function drawLaneBackground(pen, toX, toY, belief, lane, minY) {
  fillSpans(pen, toX, lane.confirmed, toY(1), toY(0) - toY(1), "belief", 0.1);
  fillSpans(pen, toX, belief.stale, toY(1), toY(minY) - toY(1), "bad", 0.16);
  const restartSpans = belief.restarts.map((time) => [time, time]);
  fillSpans(pen, toX, restartSpans, 0, toY(minY), "bad");
  Object.assign(pen, { strokeStyle: getColour("muted"), lineWidth: 1 }).setLineDash([2, 4]);
  for (const threshold of belief.thresholds)
    pen.stroke(new Path2D(`M0 ${Math.round(toY(threshold)) + 0.5}H9999`));
}

// `getTop` returns the top pixel of a strip, by its name.
function drawStrips(pen, toX, belief, lane, getTop) {
  const { rows } = belief;
  const drawRows = (predicate, colour, inset) => {
    const drawTick = makeTickPainter(pen, toX, colour, getTop("raw") + inset, STRIP_HEIGHT - 2 * inset);
    forRowsInView(rows, lane, (index) => predicate(index) && drawTick(rows.time[index]));
  };
  if (belief.sighted) {
    drawRows((index) => rows.misses[index], "miss", 3);
    drawRows((index) => rows.hits[index], "raw", 0);
  }
  if (belief.others.length) drawRows((index) => belief.others.includes(rows.outcome(index)), "ink", 0);
  fillSpans(pen, toX, lane.confirmed, getTop("belief"), STRIP_HEIGHT, "belief");
  fillSpans(pen, toX, lane.truth ?? [], getTop("truth"), STRIP_HEIGHT, "truth");
  for (const { action, times } of lane.gate) {
    const [colour, offset, height] = GATE_TICKS[action];
    times.forEach(makeTickPainter(pen, toX, colour, getTop("gate") + offset, height));
  }
}

// Returns the index of the row of a non-empty `lane` that is nearest to `time`.
function findNearestRow(rows, lane, time) {
  const index = clamp(rows.at(lane.rows, time + 1e-4), lane.rows[0], lane.rows[1] - 1);
  return index + (index + 1 < lane.rows[1] && rows.time[index + 1] - time < time - rows.time[index]);
}

// Returns the row for an arrow key. Left and right step between updates; up and down between decisions.
function findNextRow(rows, lane, time, [right, up]) {
  if (up) {
    const decisionTimes = lane.confirmed.flat();
    const decisionTime =
      up > 0
        ? decisionTimes.findLast((other) => other < time - 2e-3)
        : decisionTimes.find((other) => other > time + 2e-3);
    return findNearestRow(rows, lane, decisionTime ?? time);
  }
  const current = findNearestRow(rows, lane, time),
    limit = right > 0 ? lane.rows[1] - 1 : lane.rows[0];
  let index = current;
  while (index !== limit && rows.time[index] === rows.time[current]) index += right;
  return index;
}

function addLaneHeading(parent, belief, lane) {
  const heading = addElement(parent, "div"),
    spanCount = lane.confirmed.length;
  const addLine = (text, className = "") => addElement(heading, "small", className, text);
  addElement(heading, "b", "", lane.name);
  addLine(lane.state, lane.needs_repair ? "fault" : spanCount && !lane.is_released ? "belief" : "");
  if (spanCount)
    addLine(`${spanCount > 1 ? `${spanCount} times, first` : "on"} at ${lane.confirmed[0][0].toFixed(2)} s`);
  if (lane.is_released) addLine(`off at ${lane.confirmed.at(-1)[1].toFixed(2)} s`);
  if (belief.sighted) addLine(formatCount(lane.hits, "hit"));
  if (lane.errors) addLine(formatCount(lane.errors, "error"), "fault");
}

// Returns the lane's `element` and its `chart`.
function addLane(parent, belief, lane, context) {
  const { rows } = belief,
    isEmpty = lane.rows[0] === lane.rows[1],
    element = addElement(parent, "div", "lane");
  addLaneHeading(element, belief, lane);
  const chartParent = addElement(element, "div"),
    evidence = new EvidencePanel(element, rows, lane);
  // The strips are at negative values of the probability axis.
  const strips = [
    belief.sighted && "raw",
    "belief",
    lane.truth && "truth",
    lane.gate.length && "gate",
  ].filter(Boolean);
  const getStripY = (strip) => (-(0.9 + strips.indexOf(strip)) * STRIP_SPACING) / CURVE_HEIGHT,
    minY = getStripY(strips.at(-1)) - 0.16;
  const yAxis = makeAxis({
    size: LABEL_WIDTH,
    gap: 4,
    splits: () => [...belief.thresholds, ...strips.map(getStripY)],
    values: () => [...belief.thresholds, ...strips],
    grid: { show: false },
  });
  const chart = addPlot(chartParent, {
    view: TIME,
    height: Math.round((MAX_Y - minY) * CURVE_HEIGHT) + 4,
    description: `${lane.name}: ${lane.state}`,
    data: makeCurve(belief, lane),
    options: {
      padding: [2, RIGHT_MARGIN, 2, 0],
      series: [{}, { stroke: () => getColour("belief"), width: 2, points: { show: false } }],
      axes: [makeTimeGrid(), yAxis],
    },
    ranges: () => [TIME.ranges[0], [minY, MAX_Y]],
    draw(pen, toX, toY) {
      drawLaneBackground(pen, toX, toY, belief, lane, minY);
      drawStrips(pen, toX, belief, lane, (strip) => toY(getStripY(strip)) - STRIP_HEIGHT / 2);
    },
    tip([time]) {
      const tolerance = chart.posToVal(SNAP_DISTANCE, "x") - chart.posToVal(0, "x"),
        updateTime = isEmpty ? Infinity : rows.time[findNearestRow(rows, lane, time)];
      return Math.abs(updateTime - time) < tolerance
        ? describeLane(belief, lane, updateTime)
        : describeLane(belief, lane, time, tolerance);
    },
    step([time], arrow) {
      if (isEmpty) return null;
      const index = findNextRow(rows, lane, time, arrow);
      if (evidence.isOpen) evidence.showRow(index);
      return [rows.time[index], rows.last[index]];
    },
    pick([time]) {
      const index = isEmpty ? null : findNearestRow(rows, lane, time);
      if (!isEmpty) evidence.showRow(index);
      context.dispatchEvent(new CustomEvent("time", { detail: isEmpty ? time : rows.time[index] }));
    },
  });
  return { element, chart };
}
