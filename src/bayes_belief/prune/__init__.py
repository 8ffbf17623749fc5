"""`bayes-belief prune`: from a g2o pose graph to the same file without its false loop closures."""
