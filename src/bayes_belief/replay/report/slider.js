"use strict";
// The slider that chooses the time of a map, and what the sensor observed at that time.
const LOOK_COLOURS = { miss: "ink", hit: "raw" };
const MAX_LISTED_NAMES = 6;

// Chooses one of `times`, initially the last. It follows the "time" events of `context`.
class TimeSlider {
  #input;
  #status;

  constructor(parent, times, context, onChange) {
    const max = times.length - 1;
    [this.times, this.index] = [times, Math.max(max, 0)];
    if (max < 1) return;
    const select = (index) => {
      this.#input.value = this.index = index;
      onChange();
    };
    this.#input = addControl(parent, "input", "Time", { type: "range", max, value: max });
    this.#input.oninput = () => select(+this.#input.value);
    this.#status = addElement(parent, "span", "look");
    context.addEventListener("time", ({ detail: time }) =>
      select(Math.max(findLastAtMost(times, time + 1e-3), 0)),
    );
  }

  get time() {
    return this.times[this.index] ?? Infinity;
  }

  // Shows the time, followed by those of `phrases` that are not empty.
  showStatus(phrases) {
    if (this.#input)
      this.#input.ariaValueText = this.#status.textContent = joinPhrases(
        [`at ${this.time.toFixed(2)} s`, ...phrases],
        "; ",
      );
  }
}

// Returns {name, outcome, x, y} of each mapped hypothesis that has a hit or a miss at `time`.
function findObservedMarks(layers, context, time) {
  return layers
    .filter((layer) => layer.probabilities)
    .flatMap((layer) =>
      layer.names.map((name, index) => ({
        name,
        outcome: context.getOutcome?.(name, time),
        x: layer.x[index],
        y: layer.y[index],
      })),
    )
    .filter(({ outcome }) => outcome);
}

// Returns a phrase for the hits and one for the misses among `marks`, each empty if there are none.
function describeObservedMarks(marks) {
  return ["hit", "miss"].map((outcome) => {
    const names = marks.filter((mark) => mark.outcome === outcome).map(({ name }) => name),
      omittedCount = names.length - MAX_LISTED_NAMES;
    const text =
      joinPhrases(names.slice(0, MAX_LISTED_NAMES)) + (omittedCount > 0 ? ` and ${omittedCount} more` : "");
    return text && `${outcome} at ${names.length > 1 ? "ids" : "id"} ${text}`;
  });
}
