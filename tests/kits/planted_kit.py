"""The planted mistakes, and their right twins."""

import re

from kit import ROOT

_CHOICE = re.compile(r"<<(.*?) ~ (.*?)>>(?!>)")


def write_twins(folder, is_right):
    """Writes the definitions with one half of each choice, and gives their folder."""
    folder.mkdir(parents=True)
    for path in (ROOT / "tests/fixtures/planted").iterdir():
        text = _CHOICE.sub(r"\1" if is_right else r"\2", path.read_text())
        (folder / path.name).write_text(text)
    return folder


def mistaken(cases):
    """The case that each planted mistake is for. It is the last of its node or rule."""
    return list({case._about: case for case in cases}.values())
