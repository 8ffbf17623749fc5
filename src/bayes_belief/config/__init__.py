"""Configuration files: reading, checking and writing them."""
