"""Running a tracker over a bag, and what is made of the result."""
