"""The teaching labs and the simulated rover that they share with the demo."""
