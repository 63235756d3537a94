"""Counts the valid instances that `nodegen test` draws in two seconds from shapes alone."""

import time
from contextlib import suppress
from pathlib import Path
from random import Random

from harness import print_table, verdict

from nodegen.testing._library import libraries
from nodegen.testing._outcomes import SkipInstance
from nodegen.testing._random_instances import complete
from nodegen.testing._subjects import node_subject

SECONDS, TARGET = 2, 100


def main() -> None:
    rows = []
    [library] = libraries(Path(__file__).parent / "shaped_defs")
    for node in library.dialect.nodes:
        subject, rng, count = node_subject(node, library), Random(0), 0
        end = time.process_time() + SECONDS
        while time.process_time() < end:
            with suppress(SkipInstance):
                complete(rng, subject, {})
                count += 1
        rows.append([subject.name, f"{count:,}", verdict(count / TARGET, 1)])
    header = ["Node", "Instances", f"Against {TARGET}"]
    print_table(f"Valid instances in {SECONDS} s of CPU time", header, rows)


if __name__ == "__main__":
    main()
