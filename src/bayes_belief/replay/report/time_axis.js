"use strict";
// The time axis that the lanes, their overview and the pose plots share, and its margins.
const LABEL_WIDTH = 56, // pixels for the labels of a y axis
  RIGHT_MARGIN = 20; // pixels
const NARROW_SCREEN = matchMedia("(max-width: 640px)"); // as in page.css

// The options of a uPlot axis that draws the grid lines of time, with no labels.
const makeTimeGrid = (options) => makeAxis({ side: 0, size: 0, space: 80, values: () => [], ...options });
const isInTimeWindow = (time) => TIME.ranges[0][0] <= time && time <= TIME.ranges[0][1];

// Adds a row of labels in seconds. `getLeftMargin` returns the pixels to the left of the axis.
function addTimeAxis(parent, getLeftMargin) {
  const labels = makeTimeGrid({
    size: 24,
    values: (_, splits) => splits.map((time) => `${+time.toFixed(6)} s`),
  });
  addPlot(parent, {
    view: TIME,
    height: 28,
    description: "Seconds",
    ranges: () => [TIME.ranges[0], [0, 1]],
    options: {
      padding: [0, RIGHT_MARGIN, 0, 0],
      axes: [labels, makeAxis({ size: getLeftMargin, values: () => [], grid: { show: false } })],
    },
  });
}
