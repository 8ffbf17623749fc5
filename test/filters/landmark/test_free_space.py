"""The free space that the lines of sight of hits have crossed."""

import math

import pytest

from bayes_belief.filters.landmark.free_space import FreeSpaceGrid


def test_the_unknown_length_across_two_aisles_is_the_width_of_the_rack():
    grid = FreeSpaceGrid()
    for decimetres in [*range(-10, 11), *range(20, 41)]:
        grid.add_ray(complex(-3, decimetres / 10), complex(3, decimetres / 10))
    assert grid.measure_unknown_length(-2 - 0.9j, 2 + 0.9j) == 0
    assert grid.measure_unknown_length(0j, 3j) == pytest.approx(1.0, abs=0.3)
    assert grid.measure_unknown_length(0j, 0j) == 0


def test_a_line_of_extreme_length_is_never_free():
    grid = FreeSpaceGrid()
    grid.add_ray(0j, 1e12 + 0j)
    assert grid.measure_unknown_length(0j, 1e12 + 0j) == math.inf
    assert grid.measure_unknown_length(0j, 3 + 0j) == pytest.approx(3.0)
