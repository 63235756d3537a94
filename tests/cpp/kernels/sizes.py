from nodegen.graph import NodeValue, Type
from nodegen.graph.helpers import tensor


def mask(value: NodeValue) -> Type:
    return tensor("bool", value.dims)
