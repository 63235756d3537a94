"""`nodegen scaffold`."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from ._errors import DONE


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "scaffold", help="write definitions from operator schemas"
    )
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="onnx, onnxruntime, aten, or a model file for its unknown operators",
    )
    parser.add_argument(
        "-o",
        "--out",
        metavar="DEFS",
        type=Path,
        required=True,
        help="the folder to write",
    )
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--ops",
        nargs="+",
        metavar="OP",
        help="aten: these operators, as in relu or add.Tensor",
    )
    which.add_argument("--all", action="store_true", help="aten: every operator")
    parser.set_defaults(run=_run)


def _check_holds_aten(out: Path) -> None:
    from ..scaffold._files import existing

    for name, node in existing(out)[1].items():
        if "op" not in node:
            raise ValueError(
                f"{out} holds another scaffold: its node '{name}' names no ATen "
                "operator under 'op'; choose another folder"
            )


def _scaffold(arguments: argparse.Namespace) -> Any:
    source, out = arguments.source, arguments.out
    if source == "aten":
        from ..scaffold._aten import from_aten

        _check_holds_aten(out)
        listed = [op for item in arguments.ops or () for op in item.split(",") if op]
        return from_aten(out, listed, arguments.all)
    if arguments.ops or arguments.all:
        raise ValueError("--ops and --all are for the source 'aten'")
    from ..scaffold import _model, _onnx

    known = {"onnx": _onnx.from_onnx, "onnxruntime": _onnx.from_onnxruntime}
    if source in known:
        return known[source](out)
    if not Path(source).is_file():
        raise ValueError(f"'{source}' is neither onnx, onnxruntime, aten nor a file")
    return _model.from_model(Path(source), out)


def _run(arguments: argparse.Namespace) -> int:
    from ..scaffold._files import write

    scaffold = _scaffold(arguments)
    write(scaffold, arguments.out)
    print(f"{arguments.out}: {len(scaffold.nodes)} definitions")
    return DONE
