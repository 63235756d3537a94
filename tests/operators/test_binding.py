"""Operators that users have written by hand, beside definitions of them."""

import itertools

import pytest
import torch
from torch.testing import assert_close

from nodegen import fx
from nodegen.graph import GraphError, OpaqueNode

_numbers = itertools.count()
DEFS = """
    dialect: {domain: %s}
    enums: {Side: [Left, Right]}
    nodes:
      LeakyRelu:
        inputs: [Input]
        members:
          NegativeSlope: {type: float, default: 0.01, setter: true}
          Side: {type: Side, default: Left}
        results: {Result: input.type}
        reference: input * 0
    """


def program_with(schema, *extra):
    """A new namespace, and a program that calls its operator `leaky_relu`."""
    space = f"mine{next(_numbers)}"

    def kernel(x, slope=0.5, *rest):
        return torch.where(x > 0, x, x * slope)

    name = f"{space}::leaky_relu"
    own = torch.library.custom_op(name, kernel, mutates_args=(), schema=schema)
    own.register_fake(lambda x, *rest: torch.empty_like(x))

    class Model(torch.nn.Module):
        def forward(self, x):
            return own(x, *extra)

    return space, torch.export.export(Model(), (torch.ones(2),))


FITTING = '(Tensor input, float negative_slope=0.5, str side="right") -> Tensor'


def test_an_operator_binds_whatever_the_letter_case(build):
    space, program = program_with(FITTING)
    package = build(DEFS % space.upper())
    f = fx.load(program, [package]).main
    node = f.node("leaky_relu")
    assert isinstance(node, package.LeakyReluNode)
    assert (node.negative_slope, node.side) == (0.5, package.Side.RIGHT)

    node.negative_slope = 0.25
    f.create_save("new", f.add(package.LeakyReluNode(node, negative_slope=2)))
    x = torch.tensor([-4.0, 1.0])
    assert_close(
        fx.to_graph_module(f)(x), (torch.tensor([-1.0, 1]), torch.tensor([-2.0, 1]))
    )


@pytest.mark.parametrize(
    ("schema", "extra", "message"),
    [
        (FITTING.replace("negative_slope", "slope"), (), "lacks its argument 'slope'"),
        (FITTING.replace(', str side="right"', ""), (), "has no argument for Side"),
        (
            FITTING.replace("float negative_slope=0.5", "int negative_slope=1"),
            (),
            "is int, but NegativeSlope is float",
        ),
        (FITTING, (0.5, "up"), "must be one of 'Left', 'Right', not 'up'"),
    ],
)
def test_a_near_miss_is_named(build, schema, extra, message):
    space, program = program_with(schema, *extra)
    with pytest.warns(UserWarning, match=f"not as LeakyReluNode: .*{message}"):
        f = fx.load(program, [build(DEFS % space)]).main
    assert isinstance(f.node("leaky_relu"), OpaqueNode)


def test_registering_leaves_a_users_operator_in_place(build):
    named = DEFS.replace("domain", "name")
    space, _ = program_with(FITTING)
    ops = fx.register(build(named % space))
    assert ops.leaky_relu(torch.tensor(-4.0), negative_slope=0.25) == -1

    space, _ = program_with("(Tensor x) -> Tensor")
    with pytest.raises(GraphError, match="exists, but the definition lacks"):
        fx.register(build(named % space)).leaky_relu(torch.ones(2))


PLAIN = "inputs: [x, z], results: {Y: x.type}"
PAIR = "f(Tensor x, Tensor z) -> Tensor"
VIEW = "f(Tensor x, Tensor(a) z) -> Tensor(a)"
RANDOM = [torch.Tag.nondeterministic_seeded]


def loaded_call(build, schema, tags, keys):
    """The node for a call of a new operator, given a definition named `f`."""
    space, name = f"mine{next(_numbers)}", schema.partition("(")[0]
    with torch.library._scoped_library(space, "DEF") as library:
        library.define(schema, tags=tags)
        library.impl(
            name,
            lambda x, z: z[:] if schema == VIEW else x + z,
            "CompositeExplicitAutograd",
        )

        class Model(torch.nn.Module):
            def forward(self, x):
                packet = getattr(getattr(torch.ops, space), name.partition(".")[0])
                return packet(x + 1, x + 2)

        program = torch.export.export(Model(), (torch.ones(2),))
        package = build(f"dialect: {{domain: {space}}}\nnodes: {{f: {{{keys}}}}}")
        return fx.load(program, [package]).main.saves[0].input.node


@pytest.mark.parametrize(
    ("schema", "tags", "keys", "message", "right_keys"),
    [
        (PAIR.replace("f", "f.Two"), [], PLAIN, "`op: f.Two`", f"{PLAIN}, op: f.Two"),
        (PAIR.replace("f", "f_"), [], PLAIN, "`op: f_`", f"{PLAIN}, op: f_"),
        (PAIR, RANDOM, PLAIN, "it is random", f"{PLAIN}, random: true"),
        (PAIR, [], f"{PLAIN}, serialize: false", "`serialize: false`", PLAIN),
        (
            PAIR.replace("Tensor x", "Tensor(a!) x"),
            [],
            PLAIN,
            "whether they are overwritten",
            f"{PLAIN}, overwrites: [x]",
        ),
        *(
            (
                VIEW,
                [],
                keys,
                "a view of 'z'",
                PLAIN.replace("x.type", "{type: x.type, aliases: z}"),
            )
            for keys in (PLAIN, PLAIN.replace("x.type", "{type: x.type, aliases: x}"))
        ),
    ],
)
def test_what_a_definition_leaves_unsaid_is_named(
    build, schema, tags, keys, message, right_keys
):
    with pytest.warns(UserWarning, match=message):
        assert isinstance(loaded_call(build, schema, tags, keys), OpaqueNode)
    assert loaded_call(build, schema, tags, right_keys).definition.name == "f"


def test_a_side_effect_that_only_fx_knows_of_keeps_a_definition_from_binding(build):
    space, program = program_with(FITTING)
    torch.fx.node.has_side_effect(getattr(torch.ops, space).leaky_relu.default)
    with pytest.warns(UserWarning, match="it has side effects"):
        f = fx.load(program, [build(DEFS % space)]).main
    assert isinstance(f.node("leaky_relu"), OpaqueNode)
