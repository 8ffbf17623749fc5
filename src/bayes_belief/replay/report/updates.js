"use strict";
// A belief's updates, as series.py lays them out, and the table that `bayes-belief explain` would print of them.
class UpdateRows {
  constructor({ columns, names, words, width }) {
    Object.assign(this, columns, { names, table: words, width });
  }

  outcome(i) {
    return this.table[this.words[i]][1];
  }

  // The last of the rows [first, end) at or before time t, or first - 1.
  at([first, end], t) {
    return findLastAtMost(this.time, t, first, end);
  }

  row(i) {
    const hypothesis = this.names[this.name[i]],
      [source, outcome, decision] = this.table[this.words[i]];
    const [prior, ifTrue, ifFalse] = [this.prior[i], this.p_if_true[i], this.p_if_false[i]];
    const numbers = [prior, ifTrue, ifFalse, prior * ifTrue + (1 - prior) * ifFalse, this.last[i]].map(
      formatProbability,
    );
    const counts = [
      this.hits[i] && formatCount(this.hits[i], "hit"),
      this.misses[i] && formatCount(this.misses[i], "miss"),
    ];
    const several = this.hits[i] + this.misses[i] > 1 || this.low[i] < this.high[i];
    const range = `from ${formatProbability(this.low[i])} to ${formatProbability(this.high[i])}`,
      thinned = several && `the last of ${joinPhrases([...counts, range])}`;
    return { hypothesis, source, outcome, decision, numbers, thinned, time: this.time[i].toFixed(3) };
  }

  describe(i) {
    const {
      hypothesis,
      source,
      outcome,
      decision,
      numbers: [prior, ifTrue, ifFalse, evidence, posterior],
      thinned,
      time,
    } = this.row(i);
    return joinPhrases(
      [
        `${hypothesis} at ${time} s: ${posterior}`,
        joinPhrases([joinPhrases([source, outcome], ": "), decision]),
        `prior ${prior}, evidence ${evidence}`,
        `P(e|true) ${ifTrue}, P(e|false) ${ifFalse}`,
        thinned,
      ],
      "\n",
    );
  }

  // `remark(i)` may add words to a row.
  addTable(parent, first, end, marked, remark) {
    const table = addElement(addElement(parent, "div", "table"), "table");
    const titles = [
      "time",
      "of",
      "source",
      "outcome",
      "prior",
      "P(e|true)",
      "P(e|false)",
      "evidence",
      "posterior",
      "",
    ];
    for (const header of addRow(table, "th", titles).cells)
      header.classList.toggle("answer", ["outcome", "posterior", ""].includes(header.textContent));
    for (let i = first; i < end; i++) {
      const { time, hypothesis, source, outcome, numbers, decision, thinned } = this.row(i);
      const cells = [
        time,
        hypothesis,
        source,
        outcome,
        ...numbers,
        joinPhrases([decision, remark?.(i), thinned], "; "),
      ];
      addRow(table, "td", cells).classList.toggle("marked", i === marked);
    }
  }
}
