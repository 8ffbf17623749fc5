"use strict";
// The visible part of a plot: a range for x, and optionally one for y. It dispatches "change".
const MAX_ZOOM = 1e6;

class View extends EventTarget {
  target = null; // a search result, on which `zoom` centres until the user moves the view

  constructor(...limits) {
    super();
    this.limits = this.ranges = limits;
  }

  get isZoomed() {
    return this.ranges.some(([low, high], axis) => low > this.limits[axis][0] || high < this.limits[axis][1]);
  }

  get centre() {
    return this.ranges.map(([low, high]) => (low + high) / 2);
  }

  // Sets `target` to a point or null. A zoomed view is centred on the point.
  setTarget(point) {
    this.target = point;
    if (point && this.isZoomed) this.zoom(1);
  }

  // Multiplies each range's length by `factor`, and centres the view on `centre`.
  zoom(factor, centre = this.target ?? this.centre) {
    this.#clampRanges(
      this.ranges.map(([low, high], axis) =>
        [-0.5, 0.5].map((side) => centre[axis] + side * factor * (high - low)),
      ),
    );
  }

  // Multiplies each range's length by `factor`, and leaves `point` at the same pixel.
  zoomAbout(factor, point) {
    this.setRanges(
      this.ranges.map((range, axis) => range.map((end) => point[axis] + (end - point[axis]) * factor)),
    );
  }

  pan(fractions) {
    this.setRanges(
      this.ranges.map(([low, high], axis) => [low, high].map((end) => end + (high - low) * fractions[axis])),
    );
  }

  setRanges(ranges) {
    this.target = null;
    this.#clampRanges(ranges);
  }

  reset() {
    this.#clampRanges(this.limits);
  }

  addButtons(parent) {
    const buttons = addElement(parent, "span", "buttons");
    const actions = [
      ["+", "Zoom in", () => this.zoom(0.5)],
      ["−", "Zoom out", () => this.zoom(2)],
      ["‹", "Pan left", () => this.pan([-0.4, 0])],
      ["›", "Pan right", () => this.pan([0.4, 0])],
      ["All", "Show all", () => this.reset()],
    ];
    for (const [textContent, label, onclick] of actions)
      addControl(buttons, "button", label, { textContent, onclick });
  }

  #clampRanges(ranges) {
    this.ranges = this.limits.map(([min, max], axis) => {
      const length = clamp(ranges[axis][1] - ranges[axis][0], (max - min) / MAX_ZOOM, max - min);
      const low = clamp(ranges[axis][0], min, max - length);
      return length === max - min ? [min, max] : [low, low + length];
    });
    this.dispatchEvent(new Event("change"));
  }
}
