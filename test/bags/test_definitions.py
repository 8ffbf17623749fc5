import numpy as np
import pytest
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from bayes_belief.bags.definitions import SHIPPED, get_schemas, shipped, types_of
from bayes_belief.bags.encode import serialize
from bayes_belief.bags.reader import Bag, Topic
from bayes_belief.bags.writer import BagWriter
from bayes_belief.errors import InputError
from bayes_belief.messages.schema import SEQUENCE, Field
from support.bags import APRILTAGS, STANDARD_PACKAGES, apriltags, write_bag, write_msg_folders

JAZZY = get_typestore(Stores.ROS2_JAZZY)
RULE = "=" * 80
THING = "my_msgs/msg/Thing"
THING_FIELDS = [Field("ids", "int32", SEQUENCE), Field("name", "string"), Field("rgb", "uint8", 3)]
IDL = f"""{RULE}
IDL: my_msgs/msg/Thing
// generated from rosidl_adapter/resource/msg.idl.em
#include "my_msgs/msg/Part.idl"
module my_msgs {{ module msg {{
  typedef octet octet__3[3];
  struct Thing {{ sequence<int32, 5> ids; string<9> name; octet__3 rgb; my_msgs::msg::Part part; }};
}}; }};
{RULE}
IDL: my_msgs/msg/Part
module my_msgs {{ module msg {{ struct Part {{ double x; boolean ok; wstring text; }}; }}; }};
"""


def fields_of(definition, encoding="cdr", msg_paths=()):
    [layout] = get_schemas(Topic("/t", THING, encoding, definition), msg_paths)
    return layout.types[THING]


@pytest.mark.parametrize(
    "text",
    [
        "int32[] ids\nstring name\nuint8[3] rgb",
        "# é\r\n\r\n  int32[<=5]  ids [1, 2]  # all\r\nstring<=9\tname 'a # b'\r\nbyte[3] rgb\r\n",
        "\ufeffint32 MOST=5\nstring Odd_name = a # b\nint32[] ids\nstring name\nchar[3] rgb\n",
        "# old Mac\rint32[] ids\rstring name\ruint8[3] rgb\r",
        "# ==========\n#MSG: a/B\nint32[] ids\nstring name\nuint8[3] rgb",
    ],
)
def test_a_definition_as_people_write_it(tmp_path, text):
    assert fields_of(text) == THING_FIELDS
    file = tmp_path / f"{THING}.msg"
    file.parent.mkdir(parents=True)
    file.write_bytes(text.encode())
    for folder in (tmp_path, tmp_path / "my_msgs", file.parent):
        assert fields_of("", msg_paths=[folder]) == THING_FIELDS


def test_idl():
    [layout] = get_schemas(Topic("/t", THING, "cdr", IDL))
    assert layout.types == {
        THING: [*THING_FIELDS, Field("part", "my_msgs/msg/Part")],
        "my_msgs/msg/Part": [Field("x", "float64"), Field("ok", "bool"), Field("text", "wstring")],
    }


def test_wide_strings_ros1_times_and_empty_types():
    assert fields_of("wstring<=4[] names") == [Field("names", "wstring", SEQUENCE)]
    assert fields_of("time camelCase", "ros1") == [Field("camelCase", "builtin_interfaces/msg/Time")]
    assert fields_of("# nothing", "ros1") == []
    assert [field.type for field in fields_of("# nothing")] == ["uint8"]


def test_the_bag_comes_first_then_the_path_then_what_is_shipped(tmp_path):
    write_msg_folders(tmp_path, ["vision_msgs-2.0"])
    topic = Topic("/t", "vision_msgs/msg/Detection2DArray")
    candidates = get_schemas(topic)
    last_fields = [layout.types["vision_msgs/msg/Detection2D"][-1].name for layout in candidates]
    assert last_fields == ["id", "tracking_id", "source_img", "source_img"]
    assert get_schemas(topic, [tmp_path]) == [candidates[1]]
    [own] = get_schemas(topic._replace(definition="bool b"), [tmp_path])
    assert own.types == {topic.type: [Field("b", "bool")]}


@pytest.mark.parametrize(
    ("definition", "words"),
    [
        ("", r"no definition of my_msgs/msg/Thing for /t; give --msg-path"),
        ("Part part", r"no definition of my_msgs/msg/Part for /t; give --msg-path"),
        ("int32", "in the bag, for /t, is not a valid message definition"),
        ("Thing[] children", "nests itself"),
        ("bool a\nbool a", "two fields of one name"),
        ("T0 t" + "".join(f"\n===\nMSG: my_msgs/T{i}\nT{i + 1} t" for i in range(99)), "32 deep"),
        ("bool a\n" * 200_000, "limit"),
    ],
    ids=range(7),
)
def test_unusable_definitions(definition, words):
    with pytest.raises(InputError, match=words):
        fields_of(definition)


def test_a_msg_path_must_be_a_folder(tmp_path):
    with pytest.raises(InputError, match="absent is not a folder"):
        fields_of("bool a", msg_paths=[tmp_path / "absent"])


def test_shipped_standard_types_are_the_standard_ones():
    names = [name for package in [*STANDARD_PACKAGES, "tf2_msgs"] for name in shipped(package)]
    assert len(names) > 20
    for name in names:
        assert types_of(Topic("/t", name))[0][name][1] == JAZZY.fielddefs[name][1]


def test_every_shipped_type_serializes():
    for name in (name for file in SHIPPED.glob("*.msg") for name in shipped(file.stem)):
        assert serialize(name, {}).startswith(b"\0\1\0\0")


@pytest.mark.parametrize("data", [[1, 2], b"\1\2", np.array([[1, 2]])])
def test_serialize_takes_any_array(data):
    name = "sensor_msgs/msg/Image"
    image = JAZZY.deserialize_cdr(serialize(name, {"width": 2, "data": data}), name)
    assert (image.width, image.height, image.encoding, image.data.tolist()) == (2, 0, "", [1, 2])


def test_serialize_gives_defaults_and_refuses_unknown_fields():
    name = "geometry_msgs/msg/Pose"
    assert JAZZY.deserialize_cdr(serialize(name, {}), name).orientation.w == 1
    with pytest.raises(InputError, match="no field 'positon'; did you mean 'position'"):
        serialize(name, {"positon": {}})


def write_two(path):
    with BagWriter(path) as writer:
        writer.write(Topic("/tags", APRILTAGS), 5, apriltags(1.5, [7]))
        writer.write(Topic("/ok", "std_msgs/msg/Bool"), 6, {"data": True}, latched=True)
    return {file.name: file.read_bytes() for file in path.iterdir()}


def test_other_readers_open_what_is_written(tmp_path):
    assert write_two(tmp_path / "a" / "run") == write_two(tmp_path / "b" / "run")
    with AnyReader([tmp_path / "a" / "run"]) as reader:
        tags, ok = (reader.deserialize(data, topic.msgtype) for topic, _, data in reader.messages())
    assert (tags.detections[0].id, tags.header.stamp.nanosec, ok.data) == (7, 500_000_000, True)
    with (tmp_path / "a" / "run" / "run.mcap").open("rb") as file:
        _, (schema, channel, _) = make_reader(file).iter_messages()
    assert (schema.encoding, schema.data.strip()) == ("ros2msg", b"bool data")
    assert "durability: 1" in channel.metadata["offered_qos_profiles"]


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(InputError, match="cannot carry both"), BagWriter(tmp_path / "run") as writer:
        writer.write(Topic("/a", "std_msgs/msg/Bool"), 1, {})
        writer.write(Topic("/a", "std_msgs/msg/String"), 2, {})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("storage", ["sqlite3", "ros1"])
def test_raw_messages_are_written_as_cdr_with_a_definition(tmp_path, storage):
    source = write_bag(tmp_path / "in", [("/t", APRILTAGS, 1, apriltags(1, [7]))], storage, definitions=False)
    with Bag(source) as bag, BagWriter(tmp_path / "out") as writer:
        for name, time, data in bag.messages(["/t"]):
            writer.write(bag.topics[name], time, data)
    with AnyReader([tmp_path / "out"]) as reader:
        [(_, time, data)] = reader.messages()
        assert (time, data) == (10**9, serialize(APRILTAGS, apriltags(1, [7])))
        assert reader.deserialize(data, APRILTAGS).detections[0].id == 7


def test_an_idl_definition_is_written_as_the_same_layout(tmp_path):
    topic = Topic("/t", THING, "cdr", IDL.replace("wstring", "string"))
    with BagWriter(tmp_path / "out") as writer:
        writer.write(topic, 1, b"")
        with pytest.raises(InputError, match="holds a wstring"):
            writer.declare(Topic("/wide", THING, "cdr", IDL))
    assert get_schemas(Bag(tmp_path / "out").topics["/t"]) == get_schemas(topic)
