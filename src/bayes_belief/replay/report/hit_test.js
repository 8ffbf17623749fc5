"use strict";
// Finds the point or the segment of a plane plot that is nearest to the cursor.
const MAX_HIT_DISTANCE = 14, // pixels
  UNNAMED_PENALTY = 4; // pixels added for a layer with no names, so that a named mark on it is preferred

// Returns the distance from the origin to the segment from (x1, y1) to (x2, y2), which may be one point.
function computeSegmentDistance(x1, y1, x2, y2) {
  const [dx, dy] = [x2 - x1, y2 - y1];
  const fraction = clamp(-(x1 * dx + y1 * dy) / (dx * dx + dy * dy || 1), 0, 1);
  return Math.hypot(x1 + fraction * dx, y1 + fraction * dy);
}

// Returns [layer, index] of the mark nearest to a point of the uPlot `u`, or [] if none is near enough.
// The index of a segment is that of its first end. On a tie, the mark that is drawn last is returned.
function findNearestMark(layers, [cursorX, cursorY], u) {
  const [xScale, yScale] = ["x", "y"].map((axis) => u.valToPos(1, axis) - u.valToPos(0, axis));
  let [nearest, minDistance] = [[], MAX_HIT_DISTANCE];
  for (const layer of layers) {
    const pointCount = layer.style === "segments" ? 2 : 1,
      penalty = layer.names.length ? 0 : UNNAMED_PENALTY;
    const getX = (index) => (layer.x[index] - cursorX) * xScale,
      getY = (index) => (layer.y[index] - cursorY) * yScale;
    for (let first = 0; first < layer.x.length; first += pointCount) {
      const last = first + pointCount - 1;
      const distance = computeSegmentDistance(getX(first), getY(first), getX(last), getY(last)) + penalty;
      if (distance <= minDistance && isShown(layer, first))
        [nearest, minDistance] = [[layer, first], distance];
    }
  }
  return nearest;
}
