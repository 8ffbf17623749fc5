"use strict";
// A grid's snapshots on a map, as heat.py encodes them: its probabilities, and the cells that were observed.
const WALL_CODE = 65535; // any other code is -1000 log(probability)
const LOOK_OUTCOMES = [null, "miss", "hit"]; // by the code of a cell in `observed`
const MIN_LABELLED_CELL_SIZE = 44; // pixels

const decodeProbability = (code) => Math.exp(-code / 1000);

// A grid of `size` cells that may be rotated about its `origin`, with one snapshot for each of its `times`.
class HeatMap {
  constructor(data) {
    Object.assign(this, data, { cos: Math.cos(data.origin[2]), sin: Math.sin(data.origin[2]) });
    [this.columnCount, this.rowCount] = data.size;
    this.hasWalls = this.#getSnapshot(0).codes.includes(WALL_CODE);
  }

  getCorners() {
    return [0, this.columnCount].flatMap((column) =>
      [0, this.rowCount].map((row) => this.#toMap(column, row)),
    );
  }

  draw(pen, toX, toY, snapshotIndex) {
    const snapshot = this.#getSnapshot(snapshotIndex),
      cellSize = (toX(1) - toX(0)) * this.resolution; // pixels
    const [cos, sin] = [cellSize * this.cos, cellSize * this.sin];
    pen.save();
    pen.transform(cos, -sin, -sin, -cos, toX(this.origin[0]), toY(this.origin[1]));
    pen.imageSmoothingEnabled = false;
    pen.drawImage(this.#renderCells(snapshot), 0, 0);
    for (const code of [1, 2]) {
      const outline = this.#traceOutline(snapshot.observed, code);
      // A halo in the card's colour keeps the outline visible on a dark cell.
      for (const [colour, width] of [
        ["card", 5],
        [LOOK_COLOURS[LOOK_OUTCOMES[code]], 2.5],
      ]) {
        Object.assign(pen, { strokeStyle: getColour(colour), lineWidth: width / cellSize, lineCap: "round" });
        pen.stroke(outline);
      }
    }
    pen.restore();
    if (cellSize > MIN_LABELLED_CELL_SIZE && this.block === 1 && snapshot.codes.length < 2500)
      this.#drawLabels(pen, toX, toY, snapshot);
  }

  // Returns phrases for the looks since the previous snapshot, and for the most probable cell.
  describeSnapshot(snapshotIndex) {
    const { codes, observed, bestIndex } = this.#getSnapshot(snapshotIndex),
      best = `most probable ${this.#describeCell(bestIndex, codes)}`;
    if (!snapshotIndex) return ["before any look", best];
    const [first, last] = [this.looks[snapshotIndex - 1] + 1, this.looks[snapshotIndex]];
    const outcomes = [2, 1].map((code) => {
      const cellCount = observed.filter((other) => other === code).length,
        noun = this.block > 1 ? "block" : "cell";
      const cells =
        cellCount === 1 ? this.#getCellName(observed.indexOf(code)) : formatCount(cellCount, noun);
      return cellCount && `${LOOK_OUTCOMES[code]} in ${cells}`;
    });
    const looks = first === last ? `look ${last}` : `looks ${first} to ${last}`;
    return [`${looks}: ${joinPhrases(outcomes) || "no cell in view"}`, best];
  }

  // Returns the name and probability of the cell at a point of the map, or null outside the grid.
  describePoint([x, y], snapshotIndex) {
    const [dx, dy] = [x - this.origin[0], y - this.origin[1]];
    const [column, row] = [dx * this.cos + dy * this.sin, dy * this.cos - dx * this.sin].map((metres) =>
      Math.floor(metres / this.resolution),
    );
    if (column < 0 || column >= this.columnCount || row < 0 || row >= this.rowCount) return null;
    return this.#describeCell(row * this.columnCount + column, this.#getSnapshot(snapshotIndex).codes);
  }

  #getSnapshot(index) {
    const cellCount = this.columnCount * this.rowCount;
    const [codes, observed] = [this.cells, this.observed].map((array) =>
      array.subarray(index * cellCount, (index + 1) * cellCount),
    );
    return { codes, observed, bestIndex: codes.indexOf(codes.reduce((a, b) => Math.min(a, b))) };
  }

  #toMap(column, row) {
    const [x, y] = [column * this.resolution, row * this.resolution];
    return [this.origin[0] + x * this.cos - y * this.sin, this.origin[1] + x * this.sin + y * this.cos];
  }

  #toColumnAndRow(index) {
    return [index % this.columnCount, Math.floor(index / this.columnCount)];
  }

  #getCellName(index) {
    const [column, row] = this.#toColumnAndRow(index);
    return `${this.block > 1 ? "near " : ""}x${column * this.block}y${row * this.block}`;
  }

  #describeCell(index, codes) {
    const text =
      codes[index] === WALL_CODE ? "wall or unknown" : decodeProbability(codes[index]).toPrecision(3);
    return `${this.#getCellName(index)}: ${text}`;
  }

  // Returns a canvas with a pixel per cell. Opacity is the square root of the ratio to the best cell.
  #renderCells({ codes, bestIndex }) {
    const image = new ImageData(...this.size),
      canvas = new OffscreenCanvas(...this.size);
    const [cellRgb, wallRgb] = ["belief", "muted"].map((name) =>
      getColour(name)
        .match(/\w\w/g)
        .map((hex) => parseInt(hex, 16)),
    );
    codes.forEach((code, index) => {
      const opacity = Math.sqrt(decodeProbability(code - codes[bestIndex]));
      image.data.set(code === WALL_CODE ? [...wallRgb, 170] : [...cellRgb, 230 * opacity], 4 * index);
    });
    canvas.getContext("2d").putImageData(image, 0, 0);
    return canvas;
  }

  // Returns the boundary of the cells that have `code`, in units of cells.
  #traceOutline(observed, code) {
    const outline = new Path2D();
    const hasCode = (column, row) =>
      column >= 0 && column < this.columnCount && observed[row * this.columnCount + column] === code;
    for (let index = observed.indexOf(code); index >= 0; index = observed.indexOf(code, index + 1)) {
      const [column, row] = this.#toColumnAndRow(index);
      for (const side of [0, 1]) {
        if (!hasCode(column + 2 * side - 1, row)) outline.rect(column + side, row, 0, 1);
        if (!hasCode(column, row + 2 * side - 1)) outline.rect(column, row + side, 1, 0);
      }
    }
    return outline;
  }

  #drawLabels(pen, toX, toY, { codes, bestIndex }) {
    const [darkText, lightText] = [getColour("ink"), getColour("card")];
    pen.save();
    pen.textAlign = "center";
    codes.forEach((code, index) => {
      if (code === WALL_CODE) return;
      const [x, y] = this.#toMap(...this.#toColumnAndRow(index).map((cell) => cell + 0.5));
      pen.fillStyle = code - codes[bestIndex] < 500 ? lightText : darkText;
      pen.fillText(this.#getCellName(index), toX(x), toY(y) - 7);
      pen.fillText(formatRoughProbability(decodeProbability(code)), toX(x), toY(y) + 7);
    });
    pen.restore();
  }
}
