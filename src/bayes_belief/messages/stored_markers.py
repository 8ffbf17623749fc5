"""The markers detected in an image, which `extract` stores in place of the pixels to keep a bag small.

The message keeps its type. Its `encoding` or `format` is STORED_ENCODING, and its `data` is JSON. That has
one row per marker for each dictionary: the id, then the x and y of the four corners.
"""

import json
from collections.abc import Mapping

import numpy as np

from bayes_belief.errors import InvalidMessageError, listing
from bayes_belief.messages.images import Buffer, MarkerCorners

STORED_ENCODING = "bayes_belief/markers-1"
MAX_BYTES = 4 << 20


def serialize_markers(markers_by_dictionary: Mapping[str, MarkerCorners]) -> bytes:
    """Return the ids and corners of each dictionary as JSON bytes."""
    rows = {
        dictionary: [
            [marker_id, *corners.ravel().tolist()] for marker_id, corners in zip(*markers, strict=True)
        ]
        for dictionary, markers in markers_by_dictionary.items()
    }
    return json.dumps(rows, separators=(",", ":")).encode()


def deserialize_markers(data: Buffer, dictionary: str) -> MarkerCorners:
    """Return the ids and corners that `data` holds for `dictionary`, or raise InvalidMessageError."""
    try:
        stored = json.loads(bytes(data[:MAX_BYTES]))
        rows = np.array(stored.get(dictionary, []), float).reshape(-1, 9)
        markers = [int(marker_id) for marker_id in rows[:, 0]], list(rows[:, 1:])
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise InvalidMessageError("the markers stored in place of an image are corrupt") from error
    if dictionary not in stored:
        raise InvalidMessageError(
            f"`extract` kept no pixels, only the markers of {listing(stored, 5) or 'no dictionary'}; "
            f"extract again for {dictionary}"
        )
    return markers
