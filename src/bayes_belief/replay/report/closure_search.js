"use strict";
// Searching closures by whole keyframe ids.

// Returns the runs of letters and digits in `text`, without leading zeros, separated by single spaces.
function normalizeIds(text) {
  const words = text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  return words.map((word) => word.replace(/^0+(?=\d)/, "")).join(" ");
}

// `spellings` has the ways to write each keyframe; `query` and `match` have each closure's indices into it.
// Returns a function that makes, from a search text, a predicate on the index of a closure.
function createClosureSearch({ spellings, query, match }) {
  const keyframes = spellings.map((texts) => texts.map(normalizeIds));
  return (text) => {
    const ids = normalizeIds(text);
    const isMatch = (first, second) =>
      [first, second, `${first} ${second}`, `${second} ${first}`].includes(ids);
    return (index) =>
      !ids ||
      keyframes[query[index]].some((first) =>
        keyframes[match[index]].some((second) => isMatch(first, second)),
      );
  };
}
