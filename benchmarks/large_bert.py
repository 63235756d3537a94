"""Writes a BERT with random weights, spelt as PyTorch's exporter would, and an edited twin."""

import sys

import numpy
import onnx
from onnx import numpy_helper, parser

WIDTH, WORDS, POSITIONS = 768, 30522, 512

START = """
    positions_end = Shape<start = 1>(ids)
    positions = Slice(position_table, zero, positions_end, zero)
    words = Gather(word_table, ids)
    embedded = Add(words, positions)
    "layer-1.out" = LayerNormalization(embedded, scale, shift)"""
# `@` stands for the layer's prefix.
HEADS = """
    "@{0}_product" = MatMul("{1}", "@{0}_w")  "@{0}_sum" = Add("@{0}_b", "@{0}_product")
    "@{0}_outer" = Shape<end = 2>("@{0}_sum")
    "@{0}_inner" = Constant<value = int64[2] {{12, 64}}>()
    "@{0}_shape" = Concat<axis = 0>("@{0}_outer", "@{0}_inner")
    "@{0}_split" = Reshape("@{0}_sum", "@{0}_shape")
    "@{0}" = Transpose<perm = [0, 2, 1, 3]>("@{0}_split")"""
REST = """
    "@kt" = Transpose<perm = [0, 1, 3, 2]>("@k")  "@scores" = MatMul("@q", "@kt")
    "@eight" = Constant<value = float {{8}}>()  "@scaled" = Div("@scores", "@eight")
    "@soft" = Softmax("@scaled")  "@heads" = MatMul("@soft", "@v")
    "@joined" = Transpose<perm = [0, 2, 1, 3]>("@heads")  "@shape" = Shape("{0}")
    "@context" = Reshape("@joined", "@shape")
    "@o_product" = MatMul("@context", "@o_w")  "@o" = Add("@o_b", "@o_product")
    "@skip" = Add("@o", "{0}")  "@mid" = LayerNormalization("@skip", "@mid_s", "@mid_b")
    "@up_product" = MatMul("@mid", "@up_w")  "@up" = Add("@up_b", "@up_product")
    "@root" = Constant<value = float {{1.4142135}}>()  "@unit" = Div("@up", "@root")
    "@erf" = Erf("@unit")  "@one" = Constant<value = float {{1}}>()
    "@gate" = Add("@erf", "@one")  "@gated" = Mul("@up", "@gate")
    "@half" = Constant<value = float {{0.5}}>()  "@gelu" = Mul("@gated", "@half")
    "@down_product" = MatMul("@gelu", "@down_w")  "@down" = Add("@down_b", "@down_product")
    "@total" = Add("@down", "@mid")  "@out" = LayerNormalization("@total", "@out_s", "@out_b")"""


def weight_shapes(layers: int) -> dict[str, tuple[int, ...]]:
    shapes = {"word_table": (WORDS, WIDTH), "position_table": (POSITIONS, WIDTH)}
    shapes |= dict.fromkeys(["scale", "shift"], (WIDTH,))
    own = {f"{name}_w": (WIDTH, WIDTH) for name in "qkvo"}
    own |= {f"{name}_b": (WIDTH,) for name in (*"qkvo", "mid", "down", "out")}
    own |= {"mid_s": (WIDTH,), "out_s": (WIDTH,), "up_b": (4 * WIDTH,)}
    own |= {"up_w": (WIDTH, 4 * WIDTH), "down_w": (4 * WIDTH, WIDTH)}
    for layer in range(layers):
        shapes |= {f"layer{layer}.{name}": shape for name, shape in own.items()}
    return shapes


def bert(layers: int = 6) -> onnx.ModelProto:
    """The embeddings have 95 MB, and each layer 28 MB."""
    text = START
    for layer in range(layers):
        source = f"layer{layer - 1}.out"
        nodes = [HEADS.format(name, source) for name in "qkv"] + [REST.format(source)]
        text += "".join(nodes).replace("@", f"layer{layer}.")
    model = parser.parse_model(f"""<ir_version: 8, opset_import: ["": 17]>
        bert (int64[batch, length] ids) => (float[batch, length, {WIDTH}] y)
        <int64[1] zero = {{0}}> {{ {text} y = Identity("layer{layers - 1}.out") }}""")
    random = numpy.random.default_rng(0)
    for name, shape in weight_shapes(layers).items():
        data = (random.random(shape, "float32") - 0.5) / 10
        model.graph.initializer.append(numpy_helper.from_array(data, name))
    return model


if __name__ == "__main__":
    model = bert()
    onnx.save(model, sys.argv[1])
    last = model.graph.initializer[-1]
    last.raw_data = (numpy_helper.to_array(last) * 2).tobytes()
    onnx.save(model, sys.argv[2])
