"use strict";
// The columns of the list of closures, from the data that closure_list.py makes.

// Returns the columns that have any value, the verdict first. Each has a `title`, the `values` by which it
// sorts, and `getText(index)`.
function makeClosureColumns(plot) {
  const { names } = plot.updates;
  const makeColumn = (title, values, format) => ({
    title,
    values,
    getText: (index) => (Number.isNaN(values[index]) ? "" : format(values[index])),
  });
  const formatTerm = (value) => (value > 0 ? "+" : "") + value.toFixed(2),
    formatTime = (time) => time.toFixed(plot.unit === "s" ? 2 : 0);
  return [
    makeColumn("closure", [...names.keys()], (index) => names[index]),
    makeColumn("state", plot.state, (code) => plot.states[code]),
    makeColumn("truth", plot.is_loop, (isLoop) => (isLoop ? "loop" : "no loop")),
    makeColumn("probability", plot.probability, formatProbability),
    makeColumn("log-odds", plot.log_odds, formatTerm),
    ...plot.terms.map(([term, values]) => makeColumn(term, values, formatTerm)),
    makeColumn("raw score", plot.raw_score, (score) => `${roundForDisplay(score)}`),
    makeColumn(`proposed, ${plot.unit}`, plot.proposal_time, formatTime),
    makeColumn(`decided, ${plot.unit}`, plot.decision_time, formatTime),
  ].filter(({ values }) => !values.every(Number.isNaN));
}
