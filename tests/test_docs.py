"""Runs each page's examples in order, in an empty folder.

- A block whose first line is `# some/file.ext` is written to that file, and a `diff`
  block changes one.
- `python` blocks run as one script.
- `sh` blocks run their commands, which may end in `# exits with 1`.
- Each line of a `pyi` block must occur in what was generated.
- On the pages that teach, each line of a `text` block must occur in what was printed.
"""

import importlib.util
import re

import pytest

from kit import ROOT, python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEACHING = ("README.md", "tutorial.md", "recipes.md")
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE = re.compile(r"(?:#|\{#) ([\w./-]+\.\w+)(?: #\})?\n")
HAS_MYPY = importlib.util.find_spec("mypy") is not None
PRELUDE = """
import pathlib, subprocess, sys

def _write(name, text):
    pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
    pathlib.Path(name).write_text(text)

def _change(name, old, new):
    text = pathlib.Path(name).read_text()
    assert old in text, old
    _write(name, text.replace(old, new))

def _run(command, code):
    sys.stdout.flush()
    assert subprocess.run(command, shell=True, stderr=sys.stdout).returncode == code, command
"""


def commands(text):
    programs = ("nodegen", "python", "cat", *["mypy"] * HAS_MYPY)
    for line in text.splitlines():
        if line.partition(" ")[0] in programs:
            yield f"_run({line!r}, {int(line.endswith('# exits with 1'))})"


def statements(language, text):
    if named := FILE.match(text):
        return [f"_write({named[1]!r}, {text!r})"]
    if language == "diff":
        header, old, new = text.splitlines()
        return [f"_change({header[4:]!r}, {old[1:]!r}, {new[1:]!r})"]
    if language == "sh":
        return list(commands(text))
    return [text] if language == "python" else []


def lines_in(blocks, wanted):
    texts = (text for language, text in blocks if language == wanted)
    return {line.removeprefix("...") for t in texts for line in t.splitlines()} - {""}


def with_examples():
    for page in PAGES:
        text = page.read_text()
        if "```" in text:
            marks = [] if page.name == "README.md" else [pytest.mark.slow]
            if "hf_hub_download" in text:
                marks = [pytest.mark.models]
            yield pytest.param(page, id=page.name, marks=marks)


@pytest.mark.parametrize("page", list(with_examples()))
def test_examples(page, tmp_path):
    blocks = BLOCK.findall(page.read_text())
    script = [PRELUDE, *(line for block in blocks for line in statements(*block))]
    printed = python("-c", "\n".join(script), cwd=tmp_path, check=True).stdout

    generated = "".join(path.read_text() for path in tmp_path.rglob("*.py"))
    assert lines_in(blocks, "pyi") <= set(generated.splitlines())
    if page.name in TEACHING and HAS_MYPY:
        missing = [line for line in lines_in(blocks, "text") if line not in printed]
        assert not missing, printed


def slug(heading):
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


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
        assert anchor in [slug(heading) for heading in headings]
