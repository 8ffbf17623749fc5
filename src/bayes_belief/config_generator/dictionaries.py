"""Identifies the OpenCV dictionary of the markers in a bag's images."""

from collections import Counter
from itertools import islice

from bayes_belief.bags.reader import Bag, Topic
from bayes_belief.errors import InputError, InvalidMessageError
from bayes_belief.messages.cameras import compile_image_reader, detect_markers
from bayes_belief.messages.images import ImageDetector
from bayes_belief.messages.schema import MessageSchema

SAMPLED_IMAGE_COUNT = 16  # spread evenly over the bag

#: Longer codes come first and win a tie, because short codes give more false detections.
DICTIONARIES = (
    *("DICT_6X6_1000", "DICT_APRILTAG_36h11", "DICT_7X7_1000", "DICT_5X5_1000"),
    *("DICT_APRILTAG_25h9", "DICT_ARUCO_ORIGINAL", "DICT_4X4_1000", "DICT_APRILTAG_16h5"),
)


def find_best_dictionary(bag: Bag, topic: Topic, schema: MessageSchema) -> tuple[str, Counter[str]]:
    """Return the dictionary with the most detections, and the number of frames in which each id occurs."""
    image_count = topic.count or sum(1 for _ in bag.messages([topic.name]))
    read_image, detectors = compile_image_reader(schema), {name: ImageDetector(name) for name in DICTIONARIES}
    id_counts: dict[str, Counter[int]] = {name: Counter() for name in DICTIONARIES}
    failure, stride = "it has no messages", max(image_count // SAMPLED_IMAGE_COUNT, 1)
    for _, _, data in islice(bag.messages([topic.name]), 0, None, stride):
        try:
            image_fields = read_image(data)[2:]
            for name, detector in detectors.items():
                id_counts[name].update(sorted(set(detect_markers(detector, image_fields)[0])))
            failure = ""
        except InvalidMessageError as error:
            failure = failure and str(error)
    if failure:
        raise InputError(failure)
    best_name = max(DICTIONARIES, key=lambda name: id_counts[name].total())
    ids = Counter({str(marker_id): frame_count for marker_id, frame_count in id_counts[best_name].items()})
    # The smaller dictionary is a prefix of the larger, and gives fewer false detections.
    return best_name.replace("_1000", "_250") if max(
        id_counts[best_name], default=0
    ) < 250 else best_name, ids
