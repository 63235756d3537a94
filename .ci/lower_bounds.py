"""Prints each requirement that users install, pinned to the oldest release it allows."""

import re
import tomllib
from pathlib import Path

# Users install every other extra.
DEVELOPERS_EXTRAS = ("bench", "dev", "docs")


def users_requirements() -> list[str]:
    pyproject = Path(__file__).parent.parent / "pyproject.toml"
    settings = tomllib.loads(pyproject.read_text(encoding="utf-8"))
    requirements = settings["build-system"]["requires"]
    requirements += settings["project"]["dependencies"]
    for name, extra in settings["project"]["optional-dependencies"].items():
        if name not in DEVELOPERS_EXTRAS:
            requirements += extra
    return requirements


def oldest(requirement: str) -> str:
    if not re.fullmatch(r"[\w.-]+>=[\d.]+", requirement):
        raise SystemExit(f"pyproject.toml: write '{requirement}' as NAME>=VERSION")
    return requirement.replace(">=", "==")


if __name__ == "__main__":
    for requirement in users_requirements():
        print(oldest(requirement))
