"""The serializer against rosbags', on random layouts."""

import dataclasses
import random

import numpy as np
import pytest

from bayes_belief.bags.definitions import get_schemas, make_schema
from bayes_belief.bags.encode import Encoder, serialize
from bayes_belief.bags.storage import Topic
from bayes_belief.errors import InputError
from bayes_belief.messages.schema import Field
from bayes_belief.messages.serialize import compile_item_filter, deserializer, serializer
from support.bags import APRILTAGS, apriltags
from support.schemas import make_random_types, make_random_value

ROOT = "p/msg/T2"


def to_builtin_types(value):
    if dataclasses.is_dataclass(value):
        value = {name: item for name, item in vars(value).items() if name != "__msgtype__"}
    if isinstance(value, dict):
        return {name: to_builtin_types(item) for name, item in value.items()}
    return [*map(to_builtin_types, value)] if isinstance(value, list | tuple | bytes | np.ndarray) else value


def test_any_layout_is_written_and_read_as_rosbags_does():
    rng = random.Random(0)
    for _ in range(80):
        store = Encoder(ROOT, types := make_random_types(rng)).store
        cdr, ros1 = (make_schema(ROOT, types, encoding) for encoding in ("cdr", "ros1"))
        values = make_random_value(rng, cdr, Field("", ROOT))
        rosbags_message = store.deserialize_cdr(data := serializer(cdr)(values), ROOT)
        assert to_builtin_types(rosbags_message) == values
        assert data == store.serialize_cdr(rosbags_message, ROOT, little_endian=True)
        ros1_data = serializer(ros1)(values)
        assert ros1_data == store.serialize_ros1(rosbags_message, ROOT)
        big_endian_data = bytes(store.serialize_cdr(rosbags_message, ROOT, little_endian=False))
        for schema, item in ((cdr, data), (cdr, big_endian_data), (ros1, ros1_data)):
            assert to_builtin_types(deserializer(schema)(item)) == values
            assert compile_item_filter(schema, [])(item, []) == (data if schema is cdr else ros1_data)


@pytest.mark.parametrize("kept", [[], [1], [0, 2]])
def test_items_are_dropped_and_the_rest_realigned(kept):
    message = apriltags(1.5, [7, 8, 9])
    for detection, family in zip(message["detections"], ("a", "tag36h11", "abcde"), strict=True):
        detection |= {"family": family, "homography": [0.1 * detection["id"]] * 9}
    filter_items = compile_item_filter(get_schemas(Topic("", APRILTAGS))[0], ["detections"])
    expected = message | {"detections": [message["detections"][index] for index in kept]}
    assert filter_items(serialize(APRILTAGS, message), kept) == serialize(APRILTAGS, expected)


def test_a_list_of_another_length_stays_whole():
    filter_items = compile_item_filter(
        get_schemas(Topic("", type := "sensor_msgs/msg/JointState"))[0], ["name", "position", "effort"]
    )
    message = {"name": ["a", "b"], "position": [1.0, 2.0], "effort": [3.0]}
    assert filter_items(serialize(type, message), [1]) == serialize(
        type, message | {"name": ["b"], "position": [2.0]}
    )


def test_a_fixed_array_needs_all_its_items():
    with pytest.raises(InputError, match="needs 36 items, not 2"):
        serialize("geometry_msgs/msg/PoseWithCovariance", {"covariance": [1.0, 2.0]})
