from nodegen.graph import ElemKind, GraphError, NodeValue, helpers

WIDTHS = {"int8": 1, "int64": 8, ElemKind.FLOAT32: 4}
SMALL = frozenset({ElemKind.INT8, "bool"})
START = 2


def is_small(kind):
    return kind in SMALL


def is_given(value):
    return isinstance(value, (NodeValue, str))


def show(value):
    """Returns a type that holds a number, or the signs and sizes of several."""
    if isinstance(value, float):
        return helpers.tensor("int8", [], scale=value)
    elif isinstance(value, int):
        return helpers.tensor("int8", [], offset=value)
    dims = []
    for item in value:
        dims += [int(item < 0), abs(item)]
    return helpers.tensor("int8", dims)


def _pack(first, *rest, scale=START):
    return [first * scale, len(rest)]


def statements(xs, ys, *, limit):
    head, *middle, tail = xs
    found = _pack(head, *ys)
    alias = found
    alias.append(tail)
    found *= 2
    assert limit != 5, "five"
    for i, y in enumerate(ys):
        if y == 0:
            continue
        if y > limit:
            break
        found[-1] -= i
    while limit > 0:
        limit //= 2
        found.extend(middle)
    head, tail = tail, head
    if head == 3:
        raise GraphError(f"{head} is three")
    return [*alias, head, tail]
