"""Random valid definitions with awkward names must import and round-trip."""

import builtins
import keyword
import random

import black
import pytest
import yaml

from kit import assert_round_trips, sampled
from nodegen import MemberType
from nodegen.defs._names import RESERVED_FIELDS, RUNTIME_NAMES, snake_case

AWKWARD = sorted(
    {
        *keyword.kwlist,
        *keyword.softkwlist,
        *RESERVED_FIELDS,
        *(name for names in RUNTIME_NAMES.values() for name in names),
        *(name for name in vars(builtins) if name.islower() and name[0] != "_"),
        *(
            "NO",
            "on",
            "1e3",
            "3D",
            "a b",
            "x.y",
            'q"uote',
            "back\\slash",
            "{{ x }}",
            "#hash",
        ),
        *(
            "größe",
            "加",
            "ﬁn",
            "__init__",
            "_private",
            "Kind",
            "Visitor",
            "reader",
            "mro",
        ),
        *(
            "value",
            "node",
            "writer",
            "Save",
            "generic",
            "L" * 120,
            "dialect",
            "annotations",
        ),
    }
    - {"_"}
)
DEFAULTS = {
    "bool": False,
    "int": -3,
    "float": 1e-30,
    "str": "'\"\\\n",
    "uints": [],
    "doubles": [0.1],
}


def distinct(rng, count):
    names = {snake_case(name): name for name in rng.sample(AWKWARD, 60)}
    usable = [name for key, name in names.items() if not key.endswith(("type", "grad"))]
    return usable[:count]


def random_value(rng):
    return {key: True for key in ("optional", "variadic") if rng.random() < 0.25}


def random_member(rng, enums):
    type = rng.choice([*map(str, MemberType), *enums, "Ratio"])
    member = {"type": type, "setter": rng.random() < 0.3, "doc": rng.choice(AWKWARD)}
    if type in enums:
        member |= {"wire": rng.choice(["name", "number"]), "default": enums[type][0]}
    elif type in DEFAULTS and rng.random() < 0.5:
        member["default"] = DEFAULTS[type]
    else:
        member["optional"] = rng.random() < 0.3
    return member


def random_node(rng, enums, fields):
    counts = [rng.randint(0, 3) for _ in range(3)]
    node = {
        "doc": " ".join(rng.sample(AWKWARD, 3)),
        "inputs": {fields.pop(): random_value(rng) for _ in range(counts[0])},
        "members": {fields.pop(): random_member(rng, enums) for _ in range(counts[1])},
        "results": {fields.pop(): random_value(rng) for _ in range(counts[2])},
        "extra_results": rng.random() < 0.2,
    }
    node["gradient"] = bool(node["inputs"] and node["results"]) and rng.random() < 0.5
    return node


def random_files(rng):
    enums = {
        name: distinct(rng, 3)
        for name in distinct(rng, 3)
        if name not in set(MemberType)
    }
    ratio = {
        "python": "fractions.Fraction",
        "encode": "str",
        "decode": "fractions.Fraction",
    }
    files = {"shared.yaml": {"enums": enums, "types": {"Ratio": ratio}, "nodes": {}}}
    for name in distinct(rng, 6):
        fields = [field for field in distinct(rng, 30) if field.lower() != "mode"]
        node = random_node(rng, enums, fields)
        if rng.random() < 0.3:
            node["modes"] = distinct(rng, 2)
        if rng.random() < 0.3:
            node["extends"] = f"{name} base"
            base = random_node(rng, enums, fields) | {"abstract": True}
            files["shared.yaml"]["nodes"][node["extends"]] = base
        file = rng.choice(
            ["class.yaml", "a b.yml", "_defs.yaml", "sub/1.yaml", "enum.yaml"]
        )
        files.setdefault(file, {"nodes": {}})["nodes"][name] = node
    return {
        name: yaml.safe_dump(data, sort_keys=False).encode()
        for name, data in files.items()
    }


@pytest.mark.slow
@pytest.mark.parametrize("seed", sampled(range(15), 5))
def test_random_definitions(build, tmp_path, seed):
    ops = build(random_files(random.Random(seed)))
    assert len(ops.NODE_DEFS) >= 6 and all(hasattr(ops, name) for name in ops.__all__)
    for row in ops.NODE_DEFS.values():
        assert_round_trips(row, [ops])
    for path in (tmp_path / ops.__name__).glob("*.py"):
        text = path.read_text()
        assert black.format_str(text, mode=black.Mode()) == text
