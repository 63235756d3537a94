"""Runs each page's examples in order, in an empty folder.

A block whose first line is `# some/file.ext` is written to that file. `sh` blocks run
their `nodegen` commands, `python` blocks run as one script, and each line of a `pyi`
block must occur in what was generated.
"""

import re

import pytest

from kit import ROOT, python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE = re.compile(r"(?:#|\{#) ([\w./-]+\.\w+)(?: #\})?\n")


def commands(blocks):
    lines = (
        line
        for language, text in blocks
        if language == "sh"
        for line in text.splitlines()
    )
    return [line for line in lines if line.startswith("nodegen ")]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```" in p.read_text()], ids=lambda page: page.name
)
def test_examples(page, tmp_path):
    blocks = BLOCK.findall(page.read_text())
    script, shell = (
        [],
        "import subprocess; subprocess.run({!r}, shell=True, check=True)",
    )
    for language, text in blocks:
        if named := FILE.match(text):
            (tmp_path / named[1]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / named[1]).write_text(text)
        elif language == "python":
            script.append(text)
        else:
            script += map(shell.format, commands([(language, text)]))
    python("-c", "\n".join(script), cwd=tmp_path, check=True)
    generated = "".join(path.read_text() for path in tmp_path.rglob("*.py"))
    for language, text in blocks:
        assert language != "pyi" or set(text.splitlines()) <= set(
            generated.splitlines()
        )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = (
            re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else [""]
        )
        assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
