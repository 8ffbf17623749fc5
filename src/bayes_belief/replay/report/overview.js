"use strict";
// Each hypothesis as one line, shaded by its probability. Hits below the release threshold are marked.
const MAX_OVERVIEW_LANES = 100;

// Returns the highest probability of `lane` in each pixel column.
function computePixelProbabilities(belief, lane, toX) {
  const { rows } = belief,
    [start, end] = TIME.ranges[0];
  const probabilities = new Float32Array(Math.ceil(toX(end)) + 1);
  forRowsInView(rows, lane, (index) => {
    const time = rows.time[index];
    const [left, right] = [time, getRowEndTime(belief, lane, index)].map((edge) =>
      Math.floor(toX(clamp(edge, start, end))),
    );
    if (isInTimeWindow(time)) probabilities[left] = Math.max(probabilities[left], rows.high[index]);
    if (right > left) probabilities.fill(rows.last[index], left + (start <= time), right + 1);
  });
  return probabilities;
}

function drawOverviewLine(pen, toX, belief, lane, top, height) {
  const { rows } = belief,
    probabilities = computePixelProbabilities(belief, lane, toX);
  pen.fillStyle = getColour("belief");
  for (let left = 0, right = 1; left < probabilities.length; left = right++) {
    while (Math.abs(probabilities[right] - probabilities[left]) < 0.02) right++;
    pen.globalAlpha = probabilities[left];
    if (probabilities[left] > 0.01) pen.fillRect(left, top, right - left, height - 1);
  }
  pen.globalAlpha = 1;
  const drawTick = makeTickPainter(pen, toX, "raw", top + 0.2 * height, 0.5 * height);
  forRowsInView(rows, lane, (index) => {
    if (rows.hits[index] && rows.high[index] < belief.thresholds[0]) drawTick(rows.time[index]);
  });
}

// The y value of line n runs from -n down to -n - 1. `onPick` takes the lane that was clicked.
function addOverview(parent, belief, getLeftMargin, onPick) {
  const lanes = belief.lanes.slice(0, MAX_OVERVIEW_LANES),
    hasLabels = lanes.length <= 40,
    lineHeight = hasLabels ? 15 : 400 / lanes.length;
  const labelledLanes = hasLabels ? lanes : [];
  const getLane = (y) => lanes[clamp(Math.floor(-y), 0, lanes.length - 1)];
  const nameAxis = makeAxis({
    size: getLeftMargin,
    gap: 4,
    splits: () => labelledLanes.map((_, index) => -index - 0.5),
    values: () => labelledLanes.map((lane) => lane.name),
    grid: { show: false },
  });
  if (lanes.length < belief.lanes.length)
    addElement(parent, "p", "legend", `The overview has the first ${lanes.length}.`);
  addTimeAxis(parent, getLeftMargin);
  addPlot(addElement(parent, "div", "overview"), {
    view: TIME,
    height: Math.round(lanes.length * lineHeight) + 8,
    description: "The probability of each hypothesis over time",
    options: { padding: [4, RIGHT_MARGIN, 4, 0], axes: [makeTimeGrid(), nameAxis] },
    ranges: () => [TIME.ranges[0], [-lanes.length, 0]],
    draw: (pen, toX) =>
      lanes.forEach((lane, index) =>
        drawOverviewLine(pen, toX, belief, lane, index * lineHeight, lineHeight),
      ),
    tip: ([time, y]) => describeLane(belief, getLane(y), time),
    step: ([time, y], [, up]) =>
      up ? [time, clamp(Math.floor(y) + 0.5 + up, 0.5 - lanes.length, -0.5)] : null,
    pick: ([, y]) => onPick(getLane(y)),
  });
}
