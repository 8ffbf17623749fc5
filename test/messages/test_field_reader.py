"""The compiled reader against rosbags' serializer, on random layouts."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayes_belief.bags.definitions import make_schema
from bayes_belief.bags.encode import Encoder, encoder_of, serialize
from bayes_belief.errors import InputError, InvalidMessageError
from bayes_belief.messages.field_reader import compile_reader, make_reader
from bayes_belief.messages.paths import resolve_path
from bayes_belief.messages.schema import Field, MessageSchema
from support.bags import APRILTAGS, apriltags
from support.schemas import make_random_types, make_random_value

TAGS_SCHEMA = make_schema(APRILTAGS, encoder_of(APRILTAGS).store.fielddefs, "cdr")


def make_random_path(rng, schema):
    names, type = [], schema.name
    while type in schema.types:
        name, type, _ = rng.choice(schema.types[type])
        names.append(name)
    return names


def get_value_at(value, names):
    if isinstance(value, list | tuple | memoryview):
        return [get_value_at(item, names) for item in value]
    return get_value_at(value[names[0]], names[1:]) if names else value


@pytest.mark.parametrize("encoding", ["little", "big", "ros1"])
def test_random_paths_read_the_serialized_values(encoding):
    rng = random.Random(encoding)
    for _ in range(80):
        encoder = Encoder("p/msg/T2", types := make_random_types(rng))
        schema = make_schema(encoder.type, types, "ros1" if encoding == "ros1" else "cdr")
        paths = [make_random_path(rng, schema) for _ in range(rng.randrange(4))]
        read = make_reader(schema, *map(".".join, paths))
        for _ in range(5):
            values = make_random_value(rng, schema, Field("", schema.name))
            message = encoder.store.deserialize_cdr(encoder.serialize(values), encoder.type)
            if encoding == "ros1":
                data = bytes(encoder.store.serialize_ros1(message, encoder.type))
            else:
                data = bytes(
                    encoder.store.serialize_cdr(message, encoder.type, little_endian=encoding == "little")
                )
            assert get_value_at(read(data), []) == [get_value_at(values, path) for path in paths]
            for invalid_data in (data[:-1], data + bytes(8)):
                with pytest.raises(InvalidMessageError, match="do not fit the layout of p/msg/T2"):
                    read(invalid_data)


def test_an_absent_path_gives_none():
    read = compile_reader(TAGS_SCHEMA, [None, resolve_path(TAGS_SCHEMA, "detections[].id"), None])
    assert read(serialize(APRILTAGS, apriltags(1.5, [4, 5]))) == (None, [4, 5], None)


def test_indices_and_whole_messages():
    message = apriltags(1.5, [4, 5])
    message["detections"][1]["centre"] = {"x": 3.0, "y": 4.0}
    read = make_reader(
        TAGS_SCHEMA, "header.stamp", "detections[1].id", "detections[].centre", "detections.homography[8]"
    )
    assert read(serialize(APRILTAGS, message)) == ((1, 500_000_000), 5, [(0, 0), (3, 4)], [0, 0])
    with pytest.raises(InvalidMessageError, match="a list has no item 1"):
        read(serialize(APRILTAGS, apriltags(1.5, [4])))


@given(st.integers(0, 400), st.binary(min_size=1, max_size=8))
def test_corrupt_bytes_are_read_or_rejected(offset, replacement):
    data = serialize(APRILTAGS, apriltags(1.0, [1, 2]))
    try:
        (ids,) = make_reader(TAGS_SCHEMA, "detections[].id")(
            data[:offset] + replacement + data[offset + len(replacement) :]
        )
    except InvalidMessageError as error:
        assert APRILTAGS in str(error)
    else:
        assert len(ids) == 2


@given(st.text(alphabet="detcionsha.[]019 -_\n٣", max_size=30))
def test_any_text_is_a_path_or_is_refused(text):
    try:
        path = resolve_path(TAGS_SCHEMA, "detections" + text)
    except InputError as error:
        assert "'detections" in str(error)
    else:
        assert path.steps[0].name == "detections"


@pytest.mark.parametrize(
    ("path", "expected_message"),
    [
        ("detections[].idd", "has no field 'idd'; did you mean 'id'"),
        ("header[]", "header is not a list"),
        ("detections[].corners[4].x", "only 4 items"),
        ("detections[].id.x", "continues past a int32"),
        ("__import__('os')", "not a field path"),
        ("a." * 10_000, "not a field path"),
    ],
)
def test_error_explains_an_invalid_path(path, expected_message):
    with pytest.raises(InputError, match=expected_message):
        make_reader(TAGS_SCHEMA, path)


def test_schema_with_exponential_field_count_is_rejected():
    types = {
        f"p/msg/T{index}": [Field(f"f{k}", f"p/msg/T{index + 1}") for k in range(10)] for index in range(12)
    }
    with pytest.raises(InputError, match="too many fields"):
        make_reader(MessageSchema("p/msg/T0", types | {"p/msg/T12": [Field("x", "int8")]}))
