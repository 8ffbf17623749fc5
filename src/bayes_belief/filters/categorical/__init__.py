"""The categorical distribution and the base filter that `one_of` and `search` share."""
