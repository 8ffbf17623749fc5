"use strict";
// Plots of y against x, as plane.py describes them. A map may also have the robot and a heat map.
const INTEGER_STEPS = Array.from(
  { length: 57 },
  (_, index) => [1, 2, 5][index % 3] * 10 ** Math.floor(index / 3),
);

const comparePoints = (a, b) => a[0] - b[0] || a[1] - b[1];

function addPlaneLegend(parent, plot, heatMap, redraw) {
  const showsLooks = heatMap || plot.layers.some((layer) => layer.probabilities);
  addLegend(parent, [
    heatMap && ["■", "belief", "probability, relative to the best cell"],
    heatMap?.hasWalls && ["■", "muted", "wall or unknown"],
    plot.robot && ["➤", "ink", "the robot"],
    ...plot.layers.map((layer) => makeLegendSwitch(layer, redraw)),
    showsLooks && [heatMap ? "□" : "◌", LOOK_COLOURS.miss, "in view, not detected (miss)"],
    showsLooks && [heatMap ? "□" : "◌", LOOK_COLOURS.hit, "detected (hit)"],
  ]);
}

function makePlaneView(layers, corners) {
  const getValues = (name, axis) => [
    ...layers.flatMap((layer) => [...layer[name]]),
    ...corners.map((corner) => corner[axis]),
  ];
  return new View(...["x", "y"].map((name, axis) => computeRange(getValues(name, axis))));
}

// Returns the points between which the left and right arrow keys step, in order.
function listKeyboardStops(layers) {
  return layers
    .filter((layer) => !isLine(layer) || layer.names.length)
    .flatMap((layer) => Array.from(layer.x, (x, index) => [x, layer.y[index]]))
    .filter(([x, y]) => !Number.isNaN(x + y))
    .sort(comparePoints);
}

// Returns the position of the mark or the middle of the segment called `name`, preferably a labelled one.
function findNamedPoint(layers, name) {
  const candidates = layers.filter((layer) => layer.names.includes(name));
  const layer = candidates.findLast(({ labelled }) => labelled) ?? candidates.at(-1);
  if (!layer) return null;
  const index = layer.names.indexOf(name),
    [first, last] = layer.style === "segments" ? [2 * index, 2 * index + 1] : [index, index];
  const point = [layer.x, layer.y].map((values) => (values[first] + values[last]) / 2);
  return point.every(Number.isFinite) ? point : null;
}

// Widens one of `ranges`, so that both have the same scale in a plot of `size` pixels.
function equalizeScales(ranges, size) {
  const scale = Math.max(...ranges.map(([low, high], axis) => (high - low) / size[axis]));
  if (!Number.isFinite(scale)) return ranges;
  return ranges.map(([low, high], axis) =>
    [-1, 1].map((side) => (low + high + side * scale * size[axis]) / 2),
  );
}

function computePlaneHeight(plot, view, width) {
  if (plot.small) return 340;
  const [xLength, yLength] = view.limits.map(([low, high]) => high - low);
  return plot.square ? Math.round(clamp(((width - 80) * yLength) / xLength, 160, 460)) + 60 : 400;
}

function showPlane(parent, plot, context) {
  const { layers, robot } = plot,
    heatMap = plot.heat && new HeatMap(plot.heat);
  if (!layers.length && !heatMap) return parent.remove();
  const view = makePlaneView(layers, heatMap?.getCorners() ?? []),
    redraw = () => chart.update();
  addElement(parent, "h3", "", plot.title);
  addPlaneLegend(parent, plot, heatMap, redraw);
  const tools = addElement(parent, "div", "tools");
  const times = heatMap?.times ?? (plot.timed ? context.getUpdateTimes?.() : null) ?? [];
  const slider = new TimeSlider(tools, times, context, redraw);
  view.addButtons(tools);

  const markLayers = layers.filter((layer) => !isLine(layer)),
    followsTimeWindow = markLayers.some((layer) => layer.times),
    markCount = markLayers.reduce((sum, layer) => sum + layer.x.length, 0),
    pointRadius = markCount > 3000 ? 1.6 : markCount > 300 ? 2.4 : 3.5,
    stops = heatMap ? [] : listKeyboardStops(layers);
  const getLabel = (layer, index) => {
    const name = getMarkName(layer, index),
      probability = layer.probabilities ? context.getProbability?.(name, slider.time) : null;
    return probability == null ? name : `${name}: ${formatRoughProbability(probability)}`;
  };
  const makeLabelledAxis = (label, index) =>
    makeAxis({
      label,
      labelSize: 18,
      size: index ? LABEL_WIDTH : 26,
      incrs: plot.integers ? INTEGER_STEPS : undefined,
      values: (_, splits) => splits.map((value) => +value.toPrecision(12)),
    });
  let size = [1, 1], // pixels
    searchResult = null;
  const chart = addPlot(parent, {
    view,
    description: plot.title,
    height: computePlaneHeight(plot, view, parent.clientWidth),
    options: { padding: [8, 14, 0, 0], axes: plot.axes.map(makeLabelledAxis) },
    ranges(width, height) {
      size = [width, height];
      return plot.square ? equalizeScales(view.ranges, size) : view.ranges;
    },
    draw(pen, toX, toY) {
      const observedMarks = findObservedMarks(layers, context, slider.time);
      heatMap?.draw(pen, toX, toY, slider.index);
      for (const layer of layers) drawLayer(pen, layer, toX, toY, pointRadius);
      for (const { x, y, outcome } of observedMarks)
        drawHighlight(pen, toX(x), toY(y), LOOK_COLOURS[outcome], true);
      if (searchResult) drawHighlight(pen, toX(searchResult[0]), toY(searchResult[1]), "violet");
      if (robot) drawRobot(pen, robot, slider.time, toX, toY);
      drawLabels(pen, layers, toX, toY, size, getLabel);
      slider.showStatus([
        ...(heatMap?.describeSnapshot(slider.index) ?? describeObservedMarks(observedMarks)),
        followsTimeWindow && TIME.isZoomed && "with the detections of the zoomed lanes",
      ]);
    },
    tip(point) {
      const [layer, index] = findNearestMark(layers, point, chart),
        cellText = heatMap?.describePoint(point, slider.index);
      if (!layer) return cellText;
      const details =
        context.describe?.(getMarkName(layer, index)) ??
        [layer.x, layer.y]
          .map((values, axis) => `${plot.axes[axis]}: ${roundForDisplay(values[index])}`)
          .join("\n");
      const legend = joinPhrases([layer.label, layer.times && `at ${layer.times[index].toFixed(2)} s`]);
      return joinPhrases([getLabel(layer, index), legend, details, cellText], "\n");
    },
    step(point, [right]) {
      if (!right || !stops.length) return null;
      return right > 0
        ? (stops.find((stop) => comparePoints(stop, point) > 0) ?? stops.at(-1))
        : (stops.findLast((stop) => comparePoints(stop, point) < 0) ?? stops[0]);
    },
    pick(point) {
      const [layer, index] = findNearestMark(layers, point, chart);
      if (layer?.times) context.dispatchEvent(new CustomEvent("time", { detail: layer.times[index] }));
      else if (layer?.names.length)
        context.dispatchEvent(new CustomEvent("pick", { detail: getMarkName(layer, index) }));
    },
  });
  if (followsTimeWindow) TIME.addEventListener("change", redraw);
  context.addEventListener("search", ({ detail: name }) => {
    searchResult = findNamedPoint(layers, name);
    view.setTarget(searchResult);
    redraw();
  });
}
