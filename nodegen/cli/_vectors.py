"""`nodegen vectors`."""

from __future__ import annotations

import argparse
import json
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

from .._files import Stage
from .._wording import counted
from ._common import DIFFERENT, DONE, Commands
from ._model_options import say
from ._test import add_search_options, matching, model_file, positive

_CASE = "case.json"
_OWN_FILE = re.compile(
    r"model\.onnx|data\.json|(in|out)put_\d+\.bin|test_data_set_0/(in|out)put_\d+\.pb"
)


def register(commands: Commands) -> None:
    """Adds the command."""
    parser = commands.add_parser(
        "vectors",
        help="write test vectors for a kernel",
        description="Writes instances of each node with their right results, and "
        "instances that a kernel must refuse.",
    )
    add_search_options(parser, "only this node, or else those with this in their names")
    parser.add_argument(
        "-o", "--out", metavar="DIR", type=Path, required=True, help="where to write"
    )
    parser.add_argument(
        "--count",
        metavar="N",
        type=positive,
        default=20,
        help="how many valid ones a node gets, besides a model's; default: 20",
    )
    parser.set_defaults(run=_run)


def _own_files(folder: Path) -> set[Path]:
    """Returns the files of a case that an earlier run wrote, as its `case.json` lists them."""
    try:
        case = json.loads((folder / _CASE).read_bytes())
        if case["node"] and all(map(_OWN_FILE.fullmatch, case["files"])):
            return {folder / name for name in (_CASE, *case["files"])}
    except (OSError, ValueError, LookupError, TypeError):
        pass
    return set()


def _write(
    out: Path, cases: Mapping[Path, Mapping[str, bytes]], stems: set[str]
) -> None:
    """Replaces the earlier cases of the nodes with these `stems`, and touches no other file."""
    folders = [*out.glob("*_*"), *out.glob("invalid/*_*")]
    folders = [f for f in folders if re.sub(r"_\d+$", "/", f.name) in stems]
    earlier = {folder: _own_files(folder) for folder in folders}
    for folder, files in cases.items():
        for path in (folder / name for name in files):
            if path.exists() and path not in earlier.get(folder, ()):
                raise ValueError(f"{path} is not a test vector; nothing was written")
    for folder, paths in earlier.items():
        # The list of the files goes last.
        for path in sorted(paths, key=lambda path: path.name == _CASE):
            path.unlink(missing_ok=True)
        for emptied in (folder / "test_data_set_0", folder) if paths else ():
            with suppress(OSError):
                emptied.rmdir()
    for folder, files in cases.items():
        with Stage() as stage:
            for name, data in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                stage.path_for(folder / name).write_bytes(data)


def _run(arguments: argparse.Namespace) -> int:
    from ..testing._internal import Settings, libraries, results, vector_entries

    settings = Settings(arguments.seed, arguments.count, model_file(arguments))
    found = {one: vector_entries(one.dialect) for one in libraries(arguments.defs)}
    every = [entry for entries in found.values() for entry in entries]
    if not every:
        raise ValueError("no node has a `reference` or an `expand`")
    chosen = {e for name in arguments.names or [""] for e in matching(every, name)}
    cases: dict[Path, Mapping[str, bytes]] = {}
    stems: set[str] = set()
    has_failed = False
    for library, entries in found.items():
        wanted = [entry for entry in entries if entry in chosen]
        with closing(results(library, wanted, settings, False)) as outcomes:
            for entry, (result, _) in zip(wanted, outcomes, strict=True):
                if not result.vectors:
                    why = f"{entry.about}: none, since {result.skipped}"
                    say(*(result.report or why).splitlines())
                    has_failed |= bool(result.report)
                    continue
                stem = re.sub(r"[^\w-]", "_", entry.about)
                if f"{stem}/" in stems:
                    raise ValueError(f"two nodes would have the folder {stem}_0")
                stems.add(f"{stem}/")
                counts: Counter[bool] = Counter()
                for is_valid, files in result.vectors:
                    parent = arguments.out if is_valid else arguments.out / "invalid"
                    cases[parent / f"{stem}_{counts[is_valid]}"] = files
                    counts[is_valid] += 1
                say(f"{entry.about}: {counts[True]} valid, {counts[False]} invalid")
    _write(arguments.out, cases, stems)
    say(f"{arguments.out}: {counted(len(cases), 'case', ',')}")
    return DIFFERENT if has_failed or not cases else DONE
