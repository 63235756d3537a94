"""Random nodes whose dims follow a formula, judged by onnxruntime at many sizes."""

import random

import numpy
import onnx
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from nodegen.onnx import load
from type_kit import (
    computed,
    feeds_for,
    is_known,
    single,
    watcher,
    with_sizes,
    wrong_claims,
)

IMAGE = ["n", 2, "h", "w"]
LARGEST = 2**63 - 1
REFUSALS = (errors.Fail, errors.InvalidArgument, errors.RuntimeException)


def ints(*items):
    return numpy.array(items, "int64")


def some(rng, low, high, count=2):
    return [rng.randint(low, high) for _ in range(count)]


def _window(rng):
    kernel = some(rng, 1, 4)
    members = {"kernel_shape": kernel}
    for name in ("strides", "dilations"):
        if rng.random() < 0.6:
            members[name] = some(rng, 1, 3)
    if rng.random() < 0.4:
        members["auto_pad"] = rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
    elif rng.random() < 0.8:
        members["pads"] = [rng.randrange(size) for size in kernel * 2]
    return members


def pool(rng):
    op = rng.choice(["MaxPool", "AveragePool", "LpPool"])
    members = _window(rng) | {"ceil_mode": rng.randint(0, 1)}
    return single(op, [IMAGE], opset=rng.choice([19, 22]), **members)


def conv(rng):
    members, group = _window(rng), rng.randint(1, 2)
    weights = [4, 2 // group, *members.pop("kernel_shape")]
    return single("Conv", [IMAGE, weights], group=group, **members)


def conv_transpose(rng):
    members, group = _window(rng), rng.randint(1, 2)
    weights = [2, 3, *members.pop("kernel_shape")]
    if rng.random() < 0.5:
        strides = members.get("strides", [1, 1])
        members["output_padding"] = [rng.randrange(stride) for stride in strides]
    if rng.random() < 0.1:
        members["output_shape"] = some(rng, 2, 6)
    return single("ConvTranspose", [IMAGE, weights], group=group, **members)


def slice_(rng):
    def bounds():
        far = [LARGEST, -LARGEST, -LARGEST - 1, 2**31 - 1]
        return ints(*[rng.choice([*range(-7, 8), *far]) for _ in range(2)])

    steps = ints(*rng.choices([1, 1, 2, 3, -1, -2], k=2))
    axes = ints(*rng.sample([0, 2, -1], 2))
    return single("Slice", [IMAGE, bounds(), bounds(), axes, steps])


def pad(rng):
    if rng.random() < 0.5:
        return single("Pad", [IMAGE, ints(*some(rng, 0, 3, 8))])
    axes = ints(*rng.sample([0, 2, -1], 2))
    return single("Pad", [IMAGE, ints(*some(rng, -1, 3, 4)), None, axes])


def resize(rng):
    if rng.random() < 0.6:
        scales = rng.choices([0.3, 0.5, 0.7, 0.75, 1, 1.1, 1.5, 2, 3, 1 / 3], k=2)
        return single("Resize", [IMAGE, None, numpy.float32([1, 1, *scales])])
    policy = rng.choice(["stretch", "not_larger", "not_smaller"])
    inputs = [IMAGE, None, None, ints(*some(rng, 1, 12))]
    return single("Resize", inputs, axes=[2, 3], keep_aspect_ratio_policy=policy)


def split(rng):
    count, axis = rng.randint(1, 4), rng.choice([2, -1])
    if rng.random() < 0.5:
        return single("Split", [IMAGE], count, rng.choice([11, 13]), axis=axis)
    return single("Split", [IMAGE], count, axis=axis, num_outputs=count)


def reshape(rng):
    shape = rng.choices([0, 0, 0, 1, 2, 3], k=rng.randint(0, 4))
    shape.insert(rng.randint(0, len(shape)), -1)
    return single("Reshape", [IMAGE, ints(*shape)])


def _index(rng, lines, depth):
    """The name of a list of one integer, computed from the input's dims."""
    if depth == 0:
        return rng.choice(["n", "h", "w", "h", "one", "two", "three"])
    op = rng.choice(["Add", "Sub", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Neg"])
    operands = [_index(rng, lines, rng.randrange(depth))]
    if op in ("Div", "Mod"):
        operands.append(rng.choice(["two", "three", "w", "back"]))
    elif op != "Neg":
        operands.append(_index(rng, lines, rng.randrange(depth)))
    name = f"v{len(lines)}"
    lines.append(f"{name} = {op}({', '.join(operands)})")
    return name


def computed_indices(rng):
    lines = []
    a, b = _index(rng, lines, 2), _index(rng, lines, rng.randrange(3))
    step = rng.choice(["one", "two", "back"])
    use = rng.choice(
        [
            f"y = Slice(x, {a}, {b}, two, {step})",
            f"p = Squeeze({a}) q = Squeeze({b}) r = Squeeze({step}) y = Range(p, q, r)",
            f"s = Concat<axis=0>({a}, back) y = Reshape(x, s)",
            f"s = Concat<axis=0>({a}, {b}, back) y = Reshape(x, s)",
            f"s = Concat<axis=0>(n, two, {a}, {b}) y = Reshape(x, s)",
            f"s = Concat<axis=0>({a}, {b}, h, w) y = Reshape(x, s)",
            f"s = Concat<axis=0>({a}, {b}) y = Expand(x, s)",
            f"s = Concat<axis=0>(one, one, {a}, {b}) y = Tile(x, s)",
            f"c = Less({a}, {b}) y = Where(c, {a}, {b})",
        ]
    )
    return onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 21]>
        g (float[n, 2, h, w] x) => (y)
        <int64[1] one = {{1}}, int64[1] two = {{2}}, int64[1] three = {{3}},
         int64[1] back = {{-1}}> {{
            n = Shape<end=1>(x) h = Shape<start=2, end=3>(x) w = Shape<start=-1>(x)
            {" ".join(lines)} {use}
        }}""")


def fractions(rng):
    """A dim that is computed in floats, and then rounded."""
    steps, count = [], rng.randint(1, 3)
    for index in range(count):
        op = rng.choice(
            ["Div", "Div", "Mul", "Mul", "Add", "Floor", "Ceil", "Round", "Sqrt"]
        )
        number = rng.choice([2.0, 3.0, 7.0, 0.5, 0.1, 1.5, -2.0])
        operand = rng.choice([f"k{index}", f"k{index}", "w"])
        operands = (
            f"f{index}, {operand}" if op in ("Div", "Mul", "Add") else f"f{index}"
        )
        steps.append(f"k{index} = Constant<value_float={number}>()")
        steps.append(f"f{index + 1} = {op}({operands})")
    return onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 21]>
        g (float[n, 2, h, w] x) => (y) {{
            a = Shape<start=2, end=3>(x) f0 = Cast<to=1>(a)
            b = Shape<start=3>(x) w = Cast<to=1>(b)
            {" ".join(steps)} i = Cast<to=7>(f{count}) y = ConstantOfShape(i)
        }}""")


MAKERS = [pool, conv, conv_transpose, slice_, pad, resize, split, reshape]
MAKERS += [computed_indices, fractions]


def trial(make, seed):
    """What is wrong with one node's types, how many runs judged them, and if all are known."""
    rng = random.Random(seed)
    model = make(rng)
    try:
        watch = watcher(model)
    except REFUSALS:
        return [], 0, False
    named, faults, runs = computed(load(model)), [], 0
    for _ in range(12):
        chosen = [rng.randint(1, 3), *some(rng, 1, 12)]
        sizes = {
            name: rng.choice([0, 1, n, n, n])
            for name, n in zip("nhw", chosen, strict=True)
        }
        try:
            found = watch(feeds_for(model, sizes))
        except REFUSALS:
            continue
        runs += 1
        fixed = load(with_sizes(model, sizes))
        fixed.main.verify()
        faults += wrong_claims(computed(fixed), found, sizes)
        faults += wrong_claims(named, found, sizes)
    if faults:
        faults.insert(0, onnx.printer.to_text(model.graph))
    return faults, runs, all(is_known(value.type) for value in named.values())
