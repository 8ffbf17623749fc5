"""The `init` command: finds the detectors in a bag, measures them, and generates a parameter file."""
