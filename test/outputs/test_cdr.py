"""The direct serializers of DiagnosticArray against the general one."""

from hypothesis import given
from hypothesis import strategies as st

from bayes_belief.bags.encode import serialize
from bayes_belief.outputs.cdr import Status, diagnostic_array, serialize_pose_stamped, update_array
from bayes_belief.outputs.messages import DIAGNOSTICS, pose_fields
from bayes_belief.types import ForwardedPose, Update

STAMP = {"sec": 1_700_000_000, "nanosec": 999_999_999}
text, number = st.text("aé7:", max_size=9), st.floats(0, 1)
updates = st.builds(
    Update, number, text, text, number, st.booleans(), text, text, text, number, number, number
)


def status_of(update):
    update = update._replace(confirmed=int(update.confirmed))
    keys = "hypothesis", "probability", "confirmed", "source", "prior", "likelihood_ratio"
    return Status(
        update.belief, update.decision or update.outcome, [(key, getattr(update, key)) for key in keys]
    )


@given(
    st.lists(
        st.builds(Status, text, text, st.lists(st.tuples(text, text), max_size=3), st.integers(0, 3), text)
    )
)
def test_a_diagnostic_array(statuses):
    plain = [s._asdict() | {"values": [{"key": k, "value": v} for k, v in s.values]} for s in statuses]
    assert diagnostic_array(STAMP, statuses) == serialize(
        DIAGNOSTICS, {"header": {"stamp": STAMP}, "status": plain}
    )


@given(st.lists(updates, min_size=1, max_size=4))
def test_updates_are_serialized_as_any_diagnostic_array(updates):
    assert update_array(STAMP, updates) == diagnostic_array(STAMP, map(status_of, updates))


@given(st.text(max_size=20), st.tuples(*[st.floats(allow_nan=False).filter(bool)] * 7))
def test_a_forwarded_pose_is_serialized_as_any_pose_stamped(frame_id, pose):
    fields = {"header": {"stamp": STAMP, "frame_id": frame_id}, "pose": pose_fields(pose)}
    message = ForwardedPose(STAMP["sec"], STAMP["nanosec"], frame_id, pose)
    assert serialize_pose_stamped(message) == serialize("geometry_msgs/msg/PoseStamped", fields)
