"""Notes the line on which each reference is written, for the errors that it may raise.

Lines in generated code would change with every comment above them. So a build notes them
beside the package's bytecode, which is neither committed nor shipped.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable
from pathlib import Path

LINES_FILE = "__pycache__/nodegen-lines.json"


def lines_text(files: Iterable[tuple[str, bytes, dict[str, int]]]) -> str:
    """Returns the note, given each file's path and content, and its lines by node name."""
    return json.dumps(
        [
            (str(Path(path).absolute()), zlib.crc32(content), lines)
            for path, content, lines in files
        ]
    )


def find_line(package: Path, node_name: str) -> int | None:
    """Returns the line of a node's reference, unless its file has changed since the build."""
    try:
        for path, checksum, lines in json.loads((package / LINES_FILE).read_bytes()):
            if node_name in lines and zlib.crc32(Path(path).read_bytes()) == checksum:
                return int(lines[node_name])
    except (OSError, ValueError):
        pass
    return None
