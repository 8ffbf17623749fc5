"use strict";
// A plot on uPlot, which draws the axes, the curves and the cursor.

function makeAxis(options = {}) {
  const lines = { stroke: () => getColour("rule"), width: 1 };
  return {
    stroke: () => getColour("muted"),
    font: FONT,
    labelFont: FONT,
    grid: lines,
    ticks: { show: false },
    ...options,
  };
}

const STANDING = new Set(); // a function for each plot, which fits it to its home and draws it again
const refresh = () => STANDING.forEach((redraw) => redraw());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh);
let pageWidth = document.body.clientWidth;
new ResizeObserver(() => {
  if (pageWidth !== (pageWidth = document.body.clientWidth)) refresh();
}).observe(document.body);

// `plot` has a `view`, a `height`, a `description`, uPlot's `options` and `data`, and these functions:
//   ranges(width, height)  gives the x and y range to show in so many pixels
//   draw(pen, x, y)        draws in CSS pixels, under uPlot's own curves
//   tip(point)             gives the text for a point [x, y]
//   step(point, arrow)     may give the point to which an arrow key leads
//   pick(point)            takes a click, a tap or Enter
// Returns uPlot's object, whose `remove` frees it.
function addPlot(parent, plot) {
  const home = addElement(parent, "div", "plot");
  const range = (i) => (u) => plot.ranges(u.bbox.width / uPlot.pxRatio, u.bbox.height / uPlot.pxRatio)[i];
  const ownEvents = Object.fromEntries(
    ["mousedown", "mouseup", "mousemove", "mouseleave", "dblclick"].map((name) => [name, () => null]),
  );
  const draw = (u) => {
    const { ctx: pen, bbox } = u,
      ratio = uPlot.pxRatio;
    pen.save();
    pen.translate(bbox.left, bbox.top);
    pen.scale(ratio, ratio);
    pen.beginPath();
    pen.rect(0, 0, bbox.width / ratio, bbox.height / ratio);
    pen.clip();
    Object.assign(pen, { font: FONT, textAlign: "left", textBaseline: "middle" });
    plot.draw?.(
      pen,
      (value) => u.valToPos(value, "x"),
      (value) => u.valToPos(value, "y"),
    );
    pen.restore();
  };
  const u = new uPlot(
    {
      width: home.clientWidth,
      height: plot.height,
      legend: { show: false },
      series: [{}, { paths: () => null, points: { show: false } }],
      scales: { x: { time: false, range: range(0) }, y: { range: range(1) } },
      hooks: { drawAxes: [draw] },
      cursor: { bind: ownEvents, points: { show: false }, y: plot.view.limits.length > 1 },
      ...plot.options,
    },
    plot.data ?? [
      [0, 1],
      [0, 0],
    ],
    home,
  );
  u.update = () => {
    // The new size must be applied first, because the ranges of a map depend on it.
    if (u.width !== home.clientWidth)
      u.batch(() => u.setSize({ width: home.clientWidth, height: plot.height }));
    u.batch(() => {
      for (const [index, scale] of ["x", "y"].entries()) {
        const [min, max] = range(index)(u);
        u.setScale(scale, { min, max });
      }
      u.redraw(false, true);
    });
  };
  u.remove = () => {
    STANDING.delete(u.update);
    plot.view.removeEventListener("change", u.update);
    u.destroy();
  };
  STANDING.add(u.update);
  plot.view.addEventListener("change", u.update);
  queueMicrotask(u.update); // the ranges may depend on the room that the axes leave
  Object.assign(u.over, { tabIndex: 0, role: "application", ariaLabel: plot.description });
  u.over.setAttribute("aria-describedby", "help");
  bindPointers(u, plot);
  bindKeys(u, plot);
  return u;
}
