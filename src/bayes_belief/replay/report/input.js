"use strict";
// Reading and zooming a plot by mouse, touch and keyboard.
// `plot` is as for `addPlot`, and `chart` is uPlot's object.
const ARROW_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const MIN_DRAG_DISTANCE = 6; // pixels
const DOUBLE_CLICK_TIMEOUT = 300; // milliseconds

const toValues = (chart, [left, top]) => [chart.posToVal(left, "x"), chart.posToVal(top, "y")];

// Moves the cursor to `point`, and shows its tooltip.
function showCursor(chart, plot, point) {
  const [left, top] = [chart.valToPos(point[0], "x"), chart.valToPos(point[1], "y")],
    box = chart.over.getBoundingClientRect();
  chart.point = point;
  chart.setCursor({ left, top });
  Object.assign(TIP, { chart, textContent: plot.tip?.(point) || "" });
  TIP.hidden = !TIP.textContent;
  const maxLeft = document.documentElement.clientWidth - TIP.offsetWidth - 4,
    bottom = box.top + (box.height > 150 ? top - 14 : -2); // above a low plot, so that it does not cover it
  TIP.style.left = `${scrollX + clamp(box.left + left + 14, 4, maxLeft)}px`;
  TIP.style.top = `${scrollY + Math.max(bottom - TIP.offsetHeight, 4)}px`;
}

// Hides the cursor and its tooltip. A plot that has the focus keeps the point, for the next key.
function hideCursor(chart) {
  if (chart.over !== document.activeElement) chart.point = null;
  chart.setCursor({ left: -10, top: -10 });
  if (TIP.chart === chart) Object.assign(TIP, { textContent: "", hidden: true });
}

// Handles a mouse, a pen and fingers. A drag captures its pointer, so it may leave the plot.
function bindPointers(chart, plot) {
  const { over } = chart,
    { view } = plot,
    pixelsByPointer = new Map(); // of the pointers that are down
  let dragStart = null,
    clickTimer;
  const getPixel = (event) => {
    const box = over.getBoundingClientRect();
    return [clamp(event.clientX - box.left, 0, box.width), clamp(event.clientY - box.top, 0, box.height)];
  };
  const measurePinch = () => {
    const [[x1, y1], [x2, y2]] = pixelsByPointer.values();
    return { length: Math.hypot(x2 - x1, y2 - y1) + 1, centre: [(x1 + x2) / 2, (y1 + y2) / 2] };
  };
  const showSelection = ([x1, y1], [x2, y2]) => {
    const [top, height] =
      view.limits.length > 1 ? [Math.min(y1, y2), Math.abs(y2 - y1)] : [0, over.clientHeight];
    chart.setSelect({ left: Math.min(x1, x2), width: Math.abs(x2 - x1), top, height });
  };
  over.onpointerdown = (event) => {
    if (event.button) return;
    clearTimeout(clickTimer);
    over.setPointerCapture(event.pointerId);
    over.focus({ preventScroll: true }); // a touch does not give the focus until it ends
    pixelsByPointer.set(event.pointerId, getPixel(event));
    dragStart = pixelsByPointer.size === 1 ? getPixel(event) : null;
    showCursor(chart, plot, toValues(chart, getPixel(event)));
  };
  over.onpointermove = (event) => {
    const previousPinch = pixelsByPointer.size === 2 && measurePinch();
    if (pixelsByPointer.has(event.pointerId)) pixelsByPointer.set(event.pointerId, getPixel(event));
    if (previousPinch) {
      const { length, centre } = measurePinch();
      view.zoomAbout(previousPinch.length / length, toValues(chart, centre));
      return hideCursor(chart);
    }
    if (dragStart) showSelection(dragStart, getPixel(event));
    showCursor(chart, plot, toValues(chart, getPixel(event)));
  };
  over.onpointerup = over.onpointercancel = (event) => {
    const [start, end] = [dragStart, getPixel(event)];
    pixelsByPointer.delete(event.pointerId);
    dragStart = null;
    showSelection(end, end);
    if (!start || event.type === "pointercancel") return hideCursor(chart);
    const isDragged = (index) => Math.abs(end[index] - start[index]) > MIN_DRAG_DISTANCE,
      corners = [start, end].map((pixel) => toValues(chart, pixel));
    if (!isDragged(0)) {
      clickTimer = setTimeout(() => plot.pick?.(corners[0]), DOUBLE_CLICK_TIMEOUT);
      return;
    }
    hideCursor(chart);
    view.setRanges(
      view.ranges.map((range, index) =>
        isDragged(index) ? corners.map((corner) => corner[index]).sort((a, b) => a - b) : range,
      ),
    );
  };
  over.onpointerleave = (event) => {
    if (event.pointerType !== "touch") hideCursor(chart);
  };
  over.ondblclick = () => {
    clearTimeout(clickTimer);
    hideCursor(chart);
    view.reset();
  };
}

function bindKeys(chart, plot) {
  const { view } = plot,
    getScales = () => [chart.scales.x, chart.scales.y];
  const isInView = (point) =>
    getScales().every(({ min, max }, index) => min <= point[index] && point[index] <= max);
  // Returns the cursor's point if it is in view, or else the view's target or centre.
  const getCurrentPoint = () =>
    chart.point && isInView(chart.point)
      ? chart.point
      : getScales().map(({ min, max }, index) => view.target?.[index] ?? (min + max) / 2);
  const movePoint = (point, direction) =>
    getScales().map(({ min, max }, index) =>
      clamp(point[index] + (direction[index] * (max - min)) / 40, min, max),
    );
  chart.over.onblur = () => hideCursor(chart);
  chart.over.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const direction = ARROW_DIRECTIONS[event.key];
    let point = getCurrentPoint();
    if (direction && event.shiftKey) view.pan(direction.map((sign) => sign * 0.2));
    else if (direction) {
      point = plot.step?.(point, direction) ?? movePoint(point, direction);
      if (!isInView(point)) view.zoom(1, point);
    } else if (event.key === "+" || event.key === "=") view.zoom(0.5, point);
    else if (event.key === "-") view.zoom(2, point);
    else if (event.key === "0" || event.key === "Escape") view.reset();
    else if (event.key === "Enter") plot.pick?.(point);
    else return;
    event.preventDefault();
    if (isInView(point)) showCursor(chart, plot, point);
    else hideCursor(chart);
  };
}
