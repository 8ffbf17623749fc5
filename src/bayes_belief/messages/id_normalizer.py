"""Maps the marker ids of one belief to hypothesis names, keeping tag families distinct."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from bayes_belief.errors import InvalidMessageError
from bayes_belief.names import normalize_id

MAX_IDS_IN_FRAME = 4096
_MAX_CACHED = 10_000
_MAX_FAMILIES = 100
_MIN_FAMILY_FRAMES = 5  # a false detection rarely lasts this many frames


def normalize_family(family: str) -> str:
    """Return the canonical name of `family`: `tag36h11` and `DICT_APRILTAG_36h11` both give "36h11"."""
    return re.sub(r"^(dict_)?(apriltag_|tag)?|_\d+$", "", family.lower())


class IdNormalizer(dict[Any, str]):
    """Maps an id, or (family, id), to a hypothesis name. Ids of the default family have no prefix.

    Unless `family` is set, the default is the family with the longest code among those that occur in
    _MIN_FAMILY_FRAMES frames. A false detection of another family therefore does not rename a marker, and
    nor does the order in which families appear.
    """

    def __init__(self, family: str | None) -> None:
        self._configured_family = normalize_family(family) if family else None
        self.reset()

    def reset(self) -> None:
        self.clear()
        self._default_family = self._configured_family
        self._frame_counts: Counter[str] = Counter()  # per family, up to _MIN_FAMILY_FRAMES
        self._established_spellings: set[str] = {""}  # these are no longer counted
        self._default_spellings: set[str] = {""}  # those of them that name the default family

    def normalize(self, ids: Sequence[Any], families: Sequence[str] | None = None) -> list[str]:
        if len(ids) > MAX_IDS_IN_FRAME:
            raise InvalidMessageError(f"a frame holds {len(ids):,} ids; the limit is {MAX_IDS_IN_FRAME:,}")
        if not families or self._default_spellings.issuperset(families):
            return [self[marker_id] for marker_id in ids]
        if (
            not (self._configured_family or self._established_spellings.issuperset(families))
            and len(self._frame_counts) < _MAX_FAMILIES
        ):
            self._update_default_family(set(families) - self._established_spellings)
        return [self[key] for key in zip(families, ids, strict=False)]

    def _update_default_family(self, families: set[str]) -> None:
        frame_counts = self._frame_counts
        frame_counts.update({normalize_family(str(family)) for family in families})
        self._established_spellings.update(
            family for family in families if frame_counts[normalize_family(str(family))] >= _MIN_FAMILY_FRAMES
        )
        best_family = max(
            frame_counts,
            key=lambda key: (frame_counts[key] >= _MIN_FAMILY_FRAMES, _get_code_length(key), key),
        )
        if best_family != self._default_family:
            self.clear()
            self._default_family = best_family
        self._default_spellings = {
            family
            for family in self._established_spellings
            if not family or normalize_family(str(family)) == best_family
        }

    def __missing__(self, key: Any) -> str:
        family, marker_id = key if isinstance(key, tuple) else ("", key)
        name = normalize_id(marker_id)
        if family and normalize_family(str(family)) != self._default_family:
            name = normalize_id(f"{family}:{name}")
        if len(self) >= _MAX_CACHED:
            self.clear()
        self[key] = name
        return name


def _get_code_length(family: str) -> float:
    """Return the bits in the code of `family`, such as 16h5 or 6x6; infinity for the common 36h11."""
    match = re.search(r"(\d{1,3})([hx])\d", family)
    bits = int(match[1]) ** (2 if match[2] == "x" else 1) if match else 0
    return math.inf if family == "36h11" else bits
