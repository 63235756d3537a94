"""What every group of commands is given, to add its parsers to."""

from __future__ import annotations

import argparse
from typing import TypeAlias

# Quoted, since the class takes no argument at run time.
Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
