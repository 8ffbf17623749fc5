"""The geometry and the validation that the `marker` and `landmark` filters share."""
