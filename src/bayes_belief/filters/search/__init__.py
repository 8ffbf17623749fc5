"""The `search` kind: the location of one target, and the best location to observe next."""
