"use strict";
// The list of loop closures, which can be searched, filtered and sorted. A closure is known by its index.
const FIRST_PAGE_SIZE = 15,
  NEXT_PAGE_SIZE = 60;
const ANSWER_COLUMNS = ["state", "truth", "probability"];

class ClosureList {
  constructor(parent, plot, context) {
    this.plot = plot;
    this.context = context;
    this.updates = new UpdateRows(plot.updates);
    this.columns = makeClosureColumns(plot);
    this.search = createClosureSearch(plot);
    this.indexByName = new Map(this.updates.names.map((name, index) => [name, index]));
    this.sortColumn = this.columns[0];
    this.sortSign = 1;

    const filters = { All: [...this.indexByName.values()] };
    for (const [label, indices] of plot.filters)
      filters[label[0].toUpperCase() + label.slice(1)] = [...indices];
    addElement(parent, "h3", "", "Closures");
    this.tools = addElement(parent, "div", "tools");
    this.readFilter = addFilter(this.tools, "Find a keyframe or a pair", filters, () => {
      this.applyFilter();
      this.revealFirstResult();
    });
    this.status = addElement(this.tools, "span");
    this.table = addElement(addElement(parent, "div", "table"), "table", "closures");
    this.addHeader();
    this.body = addElement(this.table, "tbody");
    this.moreButton = addControl(parent, "button", "Show more", {
      textContent: "Show more",
      onclick: () => this.appendRows(NEXT_PAGE_SIZE),
    });
    this.applyFilter();
  }

  addHeader() {
    const header = addElement(addElement(this.table, "thead"), "tr");
    for (const column of this.columns) {
      const cell = addElement(header, "th", ANSWER_COLUMNS.includes(column.title) ? "answer" : "");
      addElement(cell, "button", "link", column.title).onclick = () => {
        this.sortSign = this.sortColumn === column ? -this.sortSign : -1;
        this.sortColumn = column;
        for (const other of header.children) other.ariaSort = null;
        cell.ariaSort = this.sortSign > 0 ? "ascending" : "descending";
        this.showClosures(this.indices);
      };
    }
  }

  // Returns the tooltip of the closure `name`, or undefined if there is no such closure.
  describeClosure(name) {
    if (!this.indexByName.has(name)) return undefined;
    const lines = this.columns.slice(2).map(({ title, getText }) => {
      const text = getText(this.indexByName.get(name));
      return text && `${title}: ${text}`;
    });
    return joinPhrases(lines, "\n");
  }

  // Shows only the closure `name`, with its updates.
  selectClosure(name) {
    if (!this.indexByName.has(name)) return;
    this.tools.querySelector("input").value = name;
    this.tools.querySelector("select").selectedIndex = 0;
    this.showClosures([this.indexByName.get(name)]);
    this.revealFirstResult();
    this.table.scrollIntoView({ block: "nearest" });
  }

  // Scrolls to the first row. If it is the result of a search, the section's maps centre their zoom on it.
  revealFirstResult() {
    const [text] = this.readFilter(),
      name = text ? this.updates.names[this.indices[0]] : null;
    this.context.dispatchEvent(new CustomEvent("search", { detail: name }));
    this.body.firstChild?.scrollIntoView({ block: "nearest" });
  }

  applyFilter() {
    const [text, indices] = this.readFilter();
    this.showClosures(indices.filter(this.search(text)));
  }

  // Sorts `indices`, with empty cells last, and shows their first page. A single closure is expanded.
  showClosures(indices) {
    const { values } = this.sortColumn;
    const getSortKey = (index) => (Number.isNaN(values[index]) ? Infinity : this.sortSign * values[index]);
    this.indices = indices.sort((first, second) => getSortKey(first) - getSortKey(second) || first - second);
    this.rowCount = 0;
    this.body.replaceChildren();
    this.appendRows(FIRST_PAGE_SIZE);
    if (indices.length === 1) this.body.querySelector("button").click();
  }

  appendRows(maxCount) {
    const page = this.indices.slice(this.rowCount, this.rowCount + maxCount);
    for (const index of page) this.appendRow(index);
    this.rowCount += page.length;
    this.moreButton.hidden = this.rowCount === this.indices.length;
    this.status.textContent = `${this.rowCount} of ${this.indices.length.toLocaleString("en")}`;
  }

  appendRow(index) {
    const [name, ...cells] = this.columns.map(({ getText }) => getText(index));
    const row = addRow(this.body, "td", ["", ...cells]),
      button = addElement(row.firstChild, "button", "link", name);
    const { states, state, is_loop: isLoop } = this.plot;
    row.classList.toggle("fault", states[state[index]] === "confirmed" && isLoop[index] === 0);
    button.ariaExpanded = false;
    button.onclick = () => {
      button.ariaExpanded = button.ariaExpanded !== "true";
      if (button.ariaExpanded === "true") row.after(this.makeUpdatesRow(index));
      else row.nextSibling.remove();
    };
  }

  makeUpdatesRow(index) {
    const row = document.createElement("tr");
    const cell = Object.assign(addElement(row, "td", "evidence"), { colSpan: this.columns.length });
    const [first, end] = [index - 1, index].map((limit) => findLastAtMost(this.updates.name, limit) + 1);
    this.updates.addTable(cell, first, end);
    return row;
  }
}

function showClosures(parent, plot, context) {
  if (!plot.updates.names.length) return addElement(parent, "p", "muted", "No closure was proposed.");
  const list = new ClosureList(parent, plot, context);
  context.describe = (name) => list.describeClosure(name);
  context.addEventListener("pick", ({ detail: name }) => list.selectClosure(name));
}
