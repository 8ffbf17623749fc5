"use strict";
// Draws the layers of plane.py, their labels and the robot. `toX` and `toY` convert values to pixels.
const LEGEND_SYMBOLS = {
  line: "━",
  dashes: "┄",
  segments: "━",
  points: "●",
  rings: "○",
  crosses: "✕",
  squares: "□",
};
const MAX_LABELS = 150;
const MIN_AREA_PER_LABEL = 5000; // square pixels

const isLine = (layer) => ["line", "dashes", "segments"].includes(layer.style);
const isShown = (layer, index) =>
  !layer.hidden && (!layer.times || isLine(layer) || !TIME.isZoomed || isInTimeWindow(layer.times[index]));
const getMarkName = (layer, index) => layer.names[layer.style === "segments" ? index >> 1 : index];

// Returns an entry for `addLegend` that hides or shows `layer`, and then calls `redraw`.
const makeLegendSwitch = (layer, redraw) => [
  LEGEND_SYMBOLS[layer.style],
  layer.colour,
  layer.label,
  () => {
    layer.hidden = !layer.hidden;
    redraw();
    return !layer.hidden;
  },
];

function drawLines(pen, layer, toX, toY) {
  const hasSegments = layer.style === "segments";
  // Segments get thinner as their number grows, so that they do not hide the other layers.
  if (hasSegments) pen.lineWidth = clamp(400 / layer.x.length, 0.25, 2);
  let isConnected = false;
  pen.beginPath();
  layer.x.forEach((value, index) => {
    const [x, y] = [toX(value), toY(layer.y[index])],
      isValid = !Number.isNaN(x + y);
    if (isValid) pen[isConnected ? "lineTo" : "moveTo"](x, y);
    isConnected = isValid && !(hasSegments && index % 2 === 1);
  });
  pen.stroke();
}

function drawMark(pen, style, x, y, radius) {
  pen.beginPath();
  if (style === "crosses") {
    for (const offset of [radius, -radius]) {
      pen.moveTo(x - radius, y - offset);
      pen.lineTo(x + radius, y + offset);
    }
  } else if (style === "squares") pen.rect(x - radius, y - radius, 2 * radius, 2 * radius);
  else pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen[style === "points" ? "fill" : "stroke"]();
}

function drawMarks(pen, layer, toX, toY, pointRadius) {
  const radius = layer.style === "rings" ? pointRadius + 3 : layer.labelled ? 5 : pointRadius;
  const drawnPixels = new Set();
  if (layer.labelled) pen.lineWidth = 2;
  layer.x.forEach((value, index) => {
    const [x, y] = [toX(value), toY(layer.y[index])],
      pixel = Math.round(x) * 4096 + Math.round(y);
    if (!(Math.min(x, y) > -9 && Math.max(x, y) < 4000) || drawnPixels.has(pixel) || !isShown(layer, index))
      return;
    drawnPixels.add(pixel);
    drawMark(pen, layer.style, x, y, radius);
  });
}

function drawLayer(pen, layer, toX, toY, pointRadius) {
  if (layer.hidden) return;
  pen.fillStyle = pen.strokeStyle = getColour(layer.colour);
  Object.assign(pen, { lineWidth: 1.5, lineJoin: "round", lineCap: "round" });
  pen.setLineDash(layer.style === "dashes" ? [3, 4] : []);
  if (isLine(layer)) drawLines(pen, layer, toX, toY);
  else drawMarks(pen, layer, toX, toY, pointRadius);
}

// Writes each label on the first free side of its point, or omits it. The top layer's labels come first.
// Where the points are crowded, a label is only the name.
function drawLabels(pen, layers, toX, toY, [plotWidth, plotHeight], getLabel) {
  const marks = layers
    .filter(({ labelled, hidden }) => labelled && !hidden)
    .reverse()
    .flatMap((layer) =>
      Array.from(layer.x, (x, index) => ({ layer, index, x: toX(x), y: toY(layer.y[index]) })),
    )
    .filter(({ x, y }) => x >= 0 && x <= plotWidth && y >= 0 && y <= plotHeight);
  const getText = marks.length * MIN_AREA_PER_LABEL > plotWidth * plotHeight ? getMarkName : getLabel;
  const labelledMarks = marks.slice(0, MAX_LABELS),
    boxes = labelledMarks.map(({ x, y }) => ({ left: x - 4, right: x + 4, y }));
  const isFree = ({ left, right, y }) =>
    left >= 0 &&
    right <= plotWidth &&
    y > 6 &&
    y < plotHeight - 6 &&
    boxes.every((box) => left > box.right + 4 || box.left > right + 4 || Math.abs(y - box.y) > 12);
  Object.assign(pen, {
    fillStyle: getColour("ink"),
    strokeStyle: getColour("card"),
    lineWidth: 3,
  }).setLineDash([]);
  for (const { layer, index, x, y } of labelledMarks) {
    const text = getText(layer, index),
      { width } = pen.measureText(text);
    const box = [-13, 14, 0]
      .flatMap((offset) =>
        [x + 9, x - 9 - width].map((left) => ({ left, right: left + width, y: y + offset })),
      )
      .find(isFree);
    if (!box) continue;
    boxes.push(box);
    pen.strokeText(text, box.left, box.y);
    pen.fillText(text, box.left, box.y);
  }
}

// Circles the point at a pixel, with a dashed line if `isDashed`.
function drawHighlight(pen, x, y, colour, isDashed = false) {
  Object.assign(pen, { strokeStyle: getColour(colour), lineWidth: 2 }).setLineDash(isDashed ? [4, 4] : []);
  drawMark(pen, "rings", x, y, 12);
}

function drawRobot(pen, robot, time, toX, toY) {
  const index = Math.max(findLastAtMost(robot.times, time + 1e-3), 0);
  pen.save();
  pen.translate(toX(robot.x[index]), toY(robot.y[index]));
  pen.rotate(-robot.yaw[index]);
  Object.assign(pen, {
    fillStyle: getColour("ink"),
    strokeStyle: getColour("card"),
    lineWidth: 2,
  }).setLineDash([]);
  for (const method of ["stroke", "fill"]) pen[method](new Path2D("M11 0L-7 7L-3 0L-7 -7Z"));
  pen.restore();
}

// Returns the range of the finite `values`, with a margin of `marginFraction` of its length on each side.
function computeRange(values, marginFraction = 0.06) {
  const finite = values.filter(Number.isFinite);
  if (!finite.length) return [0, 1];
  const [low, high] = [Math.min, Math.max].map((select) => finite.reduce((a, b) => select(a, b)));
  const margin = Math.max((high - low) * marginFraction, Math.abs(high) * 1e-9, high === low ? 0.1 : 0);
  return [low - margin, high + margin];
}
