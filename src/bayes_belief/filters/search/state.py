"""The serialized form of a search in `state_file`."""

import base64
import zlib

import numpy as np

from bayes_belief.errors import InputError
from bayes_belief.filters.categorical.distribution import CategoricalDistribution
from bayes_belief.filters.search.grid import Grid
from bayes_belief.filters.search.regions import SearchSpace
from bayes_belief.geometry.view import Floats

VERSION = 1


def serialize_state(
    distribution: CategoricalDistribution, prior: Floats, space: SearchSpace, declared: dict[str, int]
) -> dict[str, object]:
    """Return `distribution` as JSON values.

    Regions are stored as probabilities by name. A grid is stored as the ratio of each probability to its
    `prior`, in compressed 32-bit floats. All unsearched cells have the same ratio, so the size depends only
    on the searched area.
    """
    if not isinstance(space, Grid):
        return {
            "version": VERSION,
            "ids": {name: distribution.get_probability(index) for name, index in declared.items()},
        }
    ratios = np.divide(distribution.weights, prior, out=np.zeros(len(prior)), where=prior > 0)
    compressed = zlib.compress((ratios / distribution.total).astype("<f4").tobytes(), 1)
    return {
        "version": VERSION,
        "grid": _describe_grid(space, declared),
        "ratios": base64.b64encode(compressed).decode(),
    }


def deserialize_state(state: object, prior: Floats, space: SearchSpace, declared: dict[str, int]) -> Floats:
    """Return the weights in `state`, or raise InputError if it is corrupt or is for another `space`."""
    weights: Floats
    if not isinstance(state, dict):
        raise InputError("it is corrupt")
    try:
        if state["version"] != VERSION:
            raise InputError(f"it has version {state['version']!r:.20}, and this release reads {VERSION}")
        if isinstance(space, Grid):
            if state.get("grid") != _describe_grid(space, declared):
                raise InputError("the grid, its walls or `other` have changed since it was saved")
            data = zlib.decompressobj().decompress(base64.b64decode(state["ratios"]), 4 * len(prior) + 4)
            weights = np.frombuffer(data, "<f4").reshape(prior.shape) * prior
        else:
            if set(state.get("ids", ())) != set(declared):
                raise InputError("`ids` or `other` have changed since it was saved")
            weights = np.array([float(state["ids"][name]) for name in declared])
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, zlib.error) as error:
        raise InputError("it is corrupt") from error
    if not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise InputError("it is corrupt")
    return weights


def _describe_grid(grid: Grid, declared: dict[str, int]) -> dict[str, object]:
    """Return the properties of `grid` that must be unchanged for a saved state to apply."""
    return {
        "origin": list(grid.origin),
        "resolution": grid.resolution,
        "size": [grid.columns, grid.rows],
        "open_cells_crc": zlib.crc32(np.packbits(grid.free_mask).tobytes()),
        "other": bool(declared),
    }
