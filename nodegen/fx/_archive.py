"""Opens a .pt2 file without running any code from it.

`torch.export.load` unpickles, evaluates size expressions, imports modules by name and
loads compiled code, and FX pastes names into the Python that it generates. So the
archive is first read as plain data, and is refused if it has anything else.
"""

from __future__ import annotations

import ast
import io
import json
import pkgutil
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import EnumType
from functools import cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import sympy
import torch
from torch.export import ExportedProgram
from torch.utils import _pytree as pytree
from torch.utils._sympy import functions

from ..graph import GraphError
from ._guards import is_plain_guard
from ._residue import Archive
from ._schema import reaches_outside
from ._tensors import silenced

if TYPE_CHECKING:
    from torch.export.pt2_archive import PT2ArchiveReader

_MODEL = "models/model.json"
_COMPILED = ("data/aotinductor/", "data/executorch/", "data/mtia/")
_PAYLOADS = ("data/weights/", "data/constants/")
# What `torch.export.save` writes anew.
_REWRITTEN = (*_PAYLOADS, "data/sample_inputs/", "models/", ".data/")
_HEADERS = ("archive_format", "archive_version", "byteorder")
# In a program's JSON, the keys of these are the user's names, and not the schema's.
_MAPS = re.compile(
    r"\w+_values|as_string_to_argument|range_constraints|treespec_namedtuple_fields"
)
_NAME = re.compile(r"\w*")
# FX puts the parts of a weight's path between quotes, and does not escape them.
_PATH = re.compile(r"[^\"'\\\r\n]*")
_OPERATOR = re.compile(r"torch\.ops\.(\w+)\.(\w+)(\.(?!__)\w+)?")
# A longer path could lead to an operator, under another name than its own.
_FUNCTION = re.compile(
    r"(_operator|math|torch(\._C|\._functorch\.predispatch|\.amp\.autocast_mode"
    r"|\.autograd\.grad_mode|\.fx\.experimental\.symbolic_shapes)?)\.\w+"
)
# sympy drops line breaks before it parses, which can move the end of a text or a comment.
_SIZE = re.compile(r"[\w ()'=,.+*/%<>-]*", re.ASCII)
# sympy also knows Python's builtins by name, and some of its classes call an argument.
_SIZE_ATOM = re.compile(r"[a-z]+\d+|true|false|oo|int_oo|zoo|nan")
_SYNTAX_OF_SIZES = (
    *(ast.Expression, ast.Tuple, ast.keyword, ast.Load, ast.Constant),
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop),
)


class UnknownOperator(GraphError):
    """A file calls an operator that this process has not defined."""


class _NotPlain(Exception):
    """Says what an archive has that could run code."""


def _is_sympy_class(callee: ast.expr) -> bool:
    name = getattr(callee, "id", "")
    found = getattr(functions, name, None) or getattr(sympy, name, None)
    return isinstance(found, type) and issubclass(found, sympy.Basic)


def _is_plain_size(text: str) -> bool:
    """Whether it only builds a sympy expression. sympy evaluates text arguments too."""
    if not _SIZE.fullmatch(text):
        return False
    checked: set[ast.AST] = set()
    for node in ast.walk(ast.parse(text, mode="eval")):
        match node:
            case ast.Call(ast.Name("Symbol"), [ast.Constant(str(name)) as label]):
                is_plain = name.isidentifier()
                checked |= {node.func, label}
            case ast.Call(ast.Name("Float"), [ast.Constant(str(digits)) as label]):
                is_plain = bool(re.fullmatch(r"[\d.e+-]+", digits))
                checked |= {node.func, label}
            case ast.Call(callee):
                is_plain = _is_sympy_class(callee)
                checked.add(callee)
            case ast.Name(name):
                is_plain = node in checked or bool(_SIZE_ATOM.fullmatch(name))
            case ast.Constant(str() | bytes()):
                is_plain = node in checked
            case _:
                is_plain = isinstance(node, _SYNTAX_OF_SIZES)
        if not is_plain:
            return False
    return True


def _is_plain_operator(name: str) -> bool:
    match = _OPERATOR.fullmatch(name)
    return match is not None and not reaches_outside(match[1], match[2])


def _is_plain_target(name: str) -> bool:
    """Whether a call's target is an operator, or a function of a known module.

    PyTorch's verifier refuses all but a few Python functions, before any is called.
    """
    if name.startswith("torch.ops."):
        return _is_plain_operator(name)
    return bool(_FUNCTION.fullmatch(name))


def _dicts_in(spec: Any) -> Iterator[dict[str, Any]]:
    """Yields the JSON objects of a pytree spec. JSON nests in it as text."""
    if isinstance(spec, str) and spec.lstrip().startswith(("[", "{")):
        try:
            yield from _dicts_in(json.loads(spec))
        except json.JSONDecodeError:
            return
    elif isinstance(spec, dict):
        yield spec
        yield from _dicts_in(list(spec.values()))
    elif isinstance(spec, list):
        for item in spec:
            yield from _dicts_in(item)


def _is_plain_spec(text: str) -> bool:
    """Whether loading it imports no module, and looks names up only in enums."""
    for part in _dicts_in(text):
        if part.get("default_factory_module", "builtins") not in sys.modules:
            return False
        if "__enum__" in part:
            module, colon, _ = part["fqn"].partition(":")
            if not colon or module not in sys.modules:
                return False
            if not isinstance(pkgutil.resolve_name(part["fqn"]), EnumType):
                return False
    return True


# By its key in a program's JSON, what a text is called, and the test that it must pass.
_TESTS: dict[str, tuple[str, Callable[[str], object]]] = {
    "expr_str": ("size", _is_plain_size),
    "guards_code": ("guard", is_plain_guard),
    "target": ("operator", _is_plain_target),
    "as_operator": ("operator", _is_plain_operator),
    **dict.fromkeys(["in_spec", "out_spec"], ("structure", _is_plain_spec)),
    **dict.fromkeys(
        ["name", "as_name", "forward_arg_names"], ("name", _NAME.fullmatch)
    ),
    **dict.fromkeys(
        ["parameter_name", "buffer_name", "tensor_constant_name"],
        ("weight's name", _PATH.fullmatch),
    ),
}


def _check_json(key: str, item: Any) -> None:
    if isinstance(item, list):
        for part in item:
            _check_json(key, part)
    elif key in _TESTS and item is not None:
        noun, is_plain = _TESTS[key]
        if not isinstance(item, str) or not is_plain(item):
            raise _NotPlain(f"the {noun} {str(item)[:100]!r}")
    elif isinstance(item, dict) and key != "metadata":
        is_map = _MAPS.fullmatch(key)
        for inner, part in item.items():
            _check_json("" if is_map else inner, part)


def _check_keywords(program: dict[str, Any]) -> None:
    """Checks a call's keywords, which become the parameters of a Python function."""
    for entry in program["graph_module"]["module_call_graph"][:1]:
        if signature := entry.get("signature"):
            _, keywords = pytree.treespec_loads(signature["in_spec"]).children()
            _check_json("name", keywords.context)


def _check_pickle(name: str, data: bytes) -> None:
    """Refuses a pickle that needs more than `weights_only`, as PyTorch would not."""
    try:
        if data:
            torch.load(io.BytesIO(data), weights_only=True)
    except Exception:
        raise _NotPlain(f"pickled objects in {name}") from None


def _check_payloads(config: dict[str, Any]) -> None:
    for weight, payload in config["config"].items():
        is_tensor = re.fullmatch(r"(weight|tensor)_\d+", payload["path_name"])
        if payload["use_pickle"] or not is_tensor:
            raise _NotPlain(f"a pickled object for '{weight}'")


def _check_records(reader: PT2ArchiveReader) -> None:
    for name in reader.get_file_names():
        # PyTorch's reader finds a record in any letter case.
        folded = name.lower()
        if folded.startswith("data/aotinductor/"):
            raise _NotPlain("compiled code")
        if folded.startswith("models/"):
            program = json.loads(reader.read_string(name))
            _check_json("", program)
            _check_keywords(program)
        elif folded.startswith(_PAYLOADS) and folded.endswith("_config.json"):
            _check_payloads(json.loads(reader.read_string(name)))
        elif folded.startswith(_REWRITTEN) and folded.endswith(".pt"):
            _check_pickle(name, reader.read_bytes(name))


@cache
def _stand_in(name: str) -> type:
    """Makes a class that pytree specs hold, and write again, in the named one's place."""
    cls = type(name, (list,), {})
    pytree._private_register_pytree_node(
        cls,
        lambda items: (list(items), None),
        lambda items, context: cls([context, *items]),
        serialized_type_name=name,
        to_dumpable_context=lambda context: context,
        from_dumpable_context=lambda context: context,
    )
    return cls


@contextmanager
def _stand_ins_for_results(program: dict[str, Any]) -> Iterator[None]:
    """Lets a program load though its results' classes, say a library's, are not imported."""
    known = pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE
    names: dict[str, set[str]] = {"in_spec": set(), "out_spec": set()}
    for entry in program["graph_module"]["module_call_graph"]:
        for key, found in names.items():
            parts = _dicts_in((entry.get("signature") or {}).get(key))
            found.update(p["type"] for p in parts if p.get("children_spec"))
    # The guards refer to arguments by their keys, which only the real class knows.
    unknown = names["out_spec"] - names["in_spec"] - known.keys()
    known.update({name: _stand_in(name) for name in unknown})
    try:
        yield
    finally:
        pytree.treespec_loads.cache_clear()
        for name in unknown:
            if known[name] is _stand_in(name):
                del known[name]


def _rest_of(reader: PT2ArchiveReader) -> Archive:
    """Collects what the archive holds beside its program."""
    files: dict[str, bytes] = {}
    unwritable: dict[str, None] = {}
    for name in reader.get_file_names():
        if name.startswith(_COMPILED):
            unwritable["compiled code"] = None
        elif name.startswith("models/") and name != _MODEL:
            unwritable[f"the program '{Path(name).stem}'"] = None
        elif not name.startswith(_REWRITTEN) and name not in _HEADERS:
            files[name] = reader.read_bytes(name)
    return Archive(files, tuple(unwritable))


def read_archive(file: IO[bytes], trust: bool) -> tuple[ExportedProgram, Archive]:
    """Reads a file as `open_archive` does, but lets PyTorch's own errors through."""
    # These take most of a second to import, and only a file needs them.
    from torch.export.pt2_archive import PT2ArchiveReader
    from torch.export.pt2_archive._package import load_pt2

    if not zipfile.is_zipfile(file):
        raise ValueError("it is no archive")
    with zipfile.ZipFile(file) as archive:
        is_before_pt2 = "version" in archive.namelist()
        extras = {
            name.replace("extra_files/", "extra/", 1): archive.read(name)
            for name in archive.namelist()
            if name.startswith("extra_files/")
        }
    file.seek(0)
    if is_before_pt2:
        if not trust:
            raise _NotPlain("the pickles of PyTorch 2.7's format")
        return torch.export.load(file), Archive(extras, ())
    reader = PT2ArchiveReader(file)
    if _MODEL not in reader.get_file_names():
        raise ValueError("it has no program called 'model'")
    if not trust:
        _check_records(reader)
    program = json.loads(reader.read_string(_MODEL))
    rest = _rest_of(reader)
    file.seek(0)
    with _stand_ins_for_results(program):
        return load_pt2(file).exported_programs["model"], rest


def open_archive(path: Path, trust: bool) -> tuple[ExportedProgram, Archive]:
    """Returns the file's program, and what else it holds."""
    with (
        path.open("rb") as file,
        silenced("torch.export"),
        silenced("torch._export.serde.serialize"),
    ):
        try:
            return read_archive(file, trust)
        except _NotPlain as found:
            raise GraphError(
                f"{path}: it has {found}, so opening it could run code. If you trust "
                "the file, pass --trust or trust=True"
            ) from None
        except Exception as error:
            reason = " ".join(str(error).split())
            if unknown := re.search(r"failed to resolve (\S+) to an operator", reason):
                raise UnknownOperator(
                    f"{path}: it calls {unknown[1]}, which is not defined; give its "
                    "dialect, or import the code that defines it"
                ) from None
            raise GraphError(
                f"{path}: it is corrupt or not an exported program ({reason[:200]})"
            ) from None
