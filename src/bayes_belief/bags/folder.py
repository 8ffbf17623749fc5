"""Finding the files of a bag, and what its metadata.yaml claims about them."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from bayes_belief.bags.storage import Topic
from bayes_belief.errors import InputError, listing
from bayes_belief.settings.yaml_file import read_yaml

METADATA = "metadata.yaml"
STORAGE_NAME = re.compile(r"[^.].*\.(mcap|db3|bag)(\.zstd|\.active)?", re.IGNORECASE)


class BagFiles(NamedTuple):
    """What a path holds."""

    storage: list[Path]  # in the order of recording
    metadata: list[Path]
    listed_topics: list[Topic]  # the metadata's topics, with their counts


def find_files(path: Path, warn: Callable[[str], None]) -> BagFiles:
    """List a bag given as a folder, as its metadata.yaml, or as one storage file."""
    if not path.exists():
        raise InputError(f"there is no bag at {path}; name a bag's folder or a .mcap, .db3 or .bag file")
    if path.name == METADATA:
        path = path.parent
    if not path.is_dir():
        return BagFiles([path], [], [])
    found = _storage_files(path)
    metadata = path / METADATA
    if not metadata.is_file():
        return BagFiles(found, [], [])
    try:
        names, listed_topics = _read_metadata(metadata)
    except InputError as error:
        warn(f"{error}; read the storage files without it")
        return BagFiles(found, [metadata], [])
    by_name = {_unpacked_name(file.name): file for file in found}
    listed = [by_name[name] for name in names if name in by_name]
    if missing := [name for name in names if name not in by_name]:
        warn(f"{metadata} lists files that are missing: {listing(missing)}")
    if listed and (others := [file.name for file in found if file not in listed]):
        warn(f"{metadata} does not list {listing(others)}, which was not read")
    return BagFiles(listed or found, [metadata], listed_topics)


def _storage_files(folder: Path) -> list[Path]:
    entries = sorted(folder.iterdir(), key=_natural_order)
    files: dict[str, Path] = {}
    for entry in entries:
        # A recorder killed while it compresses a file leaves both; the plain one sorts first.
        if STORAGE_NAME.fullmatch(entry.name) and entry.is_file():
            files.setdefault(_unpacked_name(entry.name), entry)
    if not files:
        inner = [str(entry) for entry in entries if entry.is_dir() and (entry / METADATA).is_file()]
        advice = f"name one of the bags in it: {listing(inner, 5)}" if inner else "name a bag's folder"
        raise InputError(f"{folder} is not a bag: it holds no .mcap, .db3 or .bag file; {advice}")
    return list(files.values())


def _natural_order(path: Path) -> list[str]:
    """Sorts run_2 before run_10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)]


def _unpacked_name(name: str) -> str:
    return name.removesuffix(".zstd")


def _read_metadata(path: Path) -> tuple[list[str], list[Topic]]:
    try:
        info = read_yaml(path)["rosbag2_bagfile_information"]
        names = [_unpacked_name(Path(name).name) for name in info["relative_file_paths"]]
        listed_topics = []
        for entry in info["topics_with_message_count"]:
            about = entry["topic_metadata"]
            topic = Topic.stored(about["name"], about["type"], (about["serialization_format"] or "").strip())
            listed_topics.append(topic._replace(count=int(entry["message_count"])))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is not rosbag2 metadata") from error
    return list(dict.fromkeys(names)), listed_topics
