"use strict";
// The position and orientation of one id's detections over time, with the estimate; see poses.py.
const COMPONENT_HEIGHT = 84; // pixels
const COMPONENTS = [
  ...["x", "y", "z"].map((name) => ({ name, unit: "metres", digits: 3 })),
  ...["x", "y", "z"].map((name) => ({ name: `rotation about ${name}`, unit: "degrees", digits: 1 })),
];

// Draws each estimate as a bar as long as the median interval. A line would join gaps and other instances.
function drawEstimates(pen, layer, toX, toY) {
  if (layer.hidden) return;
  const intervals = layer.x
    .slice(1)
    .map((time, index) => time - layer.x[index])
    .filter(Boolean)
    .sort();
  const width = Math.max(toX(intervals[intervals.length >> 1] ?? 0) - toX(0), 2);
  pen.fillStyle = getColour(layer.colour);
  layer.x.forEach((time, index) => pen.fillRect(toX(time), Math.round(toY(layer.y[index])) - 1, width, 2));
}

// Returns the layers of one component, in the form that `drawLayer` takes. They share `hidden` with `series`.
function makeComponentLayers(series, componentIndex) {
  const offset = series.origin[componentIndex] ?? 0;
  return series.layers.map((layer) => {
    const values = layer.values.subarray(
      componentIndex * layer.times.length,
      (componentIndex + 1) * layer.times.length,
    );
    const y = Float64Array.from(values, (value) => value + offset);
    return Object.assign(Object.create(layer), { x: layer.times, y, names: [] });
  });
}

function addComponentPlot(parent, series, componentIndex, context) {
  const { name, unit, digits } = COMPONENTS[componentIndex],
    layers = makeComponentLayers(series, componentIndex),
    row = addElement(parent, "div", "lane"),
    heading = addElement(row, "div");
  addElement(heading, "b", "", name);
  addElement(heading, "small", "", unit);
  const getVisibleValues = () =>
    layers.flatMap((layer) => [
      ...layer.y.filter((_, index) => !layer.hidden && isInTimeWindow(layer.x[index])),
    ]);
  const getDetectionLayers = () => layers.filter((layer) => !layer.is_estimate && !layer.hidden);
  const estimates = layers.find((layer) => layer.is_estimate);
  const chart = addPlot(addElement(row, "div"), {
    view: TIME,
    height: COMPONENT_HEIGHT,
    description: `${series.name}: ${name}, in ${unit}`,
    options: {
      padding: [6, RIGHT_MARGIN, 6, 0],
      axes: [
        makeTimeGrid(),
        makeAxis({
          size: LABEL_WIDTH,
          gap: 4,
          space: 20,
          values: (_, splits) => splits.map(roundForDisplay),
        }),
      ],
    },
    ranges() {
      const [low, high] = computeRange(getVisibleValues(), 0.1),
        minLength = 10 ** (1 - digits); // so that rounding errors do not fill the plot
      const margin = Math.max(minLength - (high - low), 0) / 2;
      return [TIME.ranges[0], [low - margin, high + margin]];
    },
    draw(pen, toX, toY) {
      for (const layer of getDetectionLayers())
        drawLayer(pen, layer, toX, toY, layer.style === "points" ? 2 : 3);
      if (estimates) drawEstimates(pen, estimates, toX, toY);
    },
    tip(point) {
      const [layer, index] = findNearestMark(getDetectionLayers(), point, chart);
      if (!layer) return null;
      const time = layer.times[index],
        estimateIndex = estimates ? findLastAtMost(estimates.times, time) : -1;
      const lines = [
        `${series.name} at ${time.toFixed(3)} s`,
        layer.label,
        `${name}: ${layer.y[index].toFixed(digits)} ${unit}`,
        estimateIndex >= 0 && `estimate: ${estimates.y[estimateIndex].toFixed(digits)} ${unit}`,
      ];
      return joinPhrases(lines, "\n");
    },
    // Left and right step between all detections; up and down between those that were not simply forwarded.
    step([time], [right, up]) {
      const direction = right || -up;
      const points = getDetectionLayers()
        .filter((layer) => right || layer.style !== "points")
        .flatMap((layer) => Array.from(layer.x, (x, index) => [x, layer.y[index]]))
        .filter(([x, y]) => (x - time) * direction > 0 && !Number.isNaN(y));
      return points.sort(comparePoints).at(direction > 0 ? 0 : -1);
    },
    pick: ([time]) => context.dispatchEvent(new CustomEvent("time", { detail: time })),
  });
  return chart;
}

function showPoses(parent, plot, context) {
  addElement(parent, "h3", "", "Detected and estimated poses");
  const tools = addElement(parent, "div", "tools"),
    select = addControl(tools, "select", "Id", {
      onchange: () => showSeries(plot.series[select.selectedIndex]),
    });
  for (const { name, frame } of plot.series)
    addElement(select, "option", "", frame ? `${name} in the frame ${frame}` : name);
  TIME.addButtons(tools);
  const legend = addElement(parent, "div"),
    table = addElement(parent, "div");
  addTimeAxis(addElement(table, "div", "axis"), context.getLeftMargin);
  const rows = addElement(table, "div", "poses");
  let charts = [];

  function showSeries(series) {
    for (const chart of charts) chart.remove();
    for (const element of [legend, rows]) element.replaceChildren();
    const redraw = () => charts.forEach((chart) => chart.update());
    addLegend(legend, [
      ...series.layers.map((layer) => makeLegendSwitch(layer, redraw)),
      series.component_count > 3 && [
        "",
        "muted",
        `Rotations are measured from the last ${series.reference}.`,
      ],
    ]);
    charts = Array.from({ length: series.component_count }, (_, index) =>
      addComponentPlot(rows, series, index, context),
    );
  }

  showSeries(plot.series[0]);
  context.addEventListener("search", ({ detail: name }) => {
    const index = plot.series.findIndex((series) => series.name === name);
    if (index < 0 || index === select.selectedIndex) return;
    select.selectedIndex = index;
    showSeries(plot.series[index]);
  });
}
