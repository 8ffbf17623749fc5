"""Random message types, and random messages of them."""

from rosbags.typesys import get_types_from_msg

from bayes_belief.messages.schema import PRIMITIVES


def make_random_types(rng):
    types = {}
    for level in range(3):
        elements = [
            *PRIMITIVES,
            "string",
            "string",
            *(f"p/T{index}" for index in range(level) for _ in range(5)),
        ]
        shapes = ["", "", "[]", "[2]"]
        lines = [f"{rng.choice(elements)}{rng.choice(shapes)} f{index}" for index in range(rng.randint(1, 4))]
        types |= get_types_from_msg("\n".join(lines), f"p/msg/T{level}")
    return types


def make_random_value(rng, schema, field):
    if field.length is not None:
        count = field.length if field.length > 0 else rng.randrange(4)
        return [make_random_value(rng, schema, field._replace(length=None)) for _ in range(count)]
    if field.type in schema.types:
        return {inner.name: make_random_value(rng, schema, inner) for inner in schema.types[field.type]}
    return (
        "é" * rng.randrange(4) if field.type == "string" else rng.randrange(2 if field.type == "bool" else 99)
    )
