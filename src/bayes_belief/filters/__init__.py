"""The Bayes filters. They hold the mathematics alone, and import no input, decoding or calibration code."""
