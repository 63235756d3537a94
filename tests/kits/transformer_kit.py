"""Fuses a transformer by examples/transformer, or by onnxruntime's own optimiser."""

from kit import ROOT, cli

EXAMPLE = ROOT / "examples" / "transformer"


def fuse(source, out, *options):
    """Runs the example's command, and returns its exit status."""
    legal = (EXAMPLE / "legal.txt").read_text().split()
    rules = "--opset", 23, "--simplify", "--rules", EXAMPLE / "defs"
    return cli("rewrite", source, *rules, "--legal", *legal, "-o", out, *options)


def optimised(model, kind, heads, hidden):
    """Returns the proto that onnxruntime's transformer optimiser makes of `model`, which it edits."""
    from onnxruntime.transformers.optimizer import optimize_model

    return optimize_model(model, kind, heads, hidden, opt_level=0).model
