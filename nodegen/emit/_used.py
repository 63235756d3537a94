"""Caches the models of used dialects: checking `onnx` takes longer than most builds."""

from __future__ import annotations

import contextlib
import pickle
from pathlib import Path

from ..defs._internal import Dialect, Loader
from ._cache import Cache, digest
from ._fingerprints import (
    definitions_digest,
    helper_digests,
    is_unchanged,
    tools_digest,
)


class CachingLoader(Loader):
    def load_used(self, folder: Path) -> Dialect:
        cache = Cache(
            folder, "model", digest(tools_digest(), definitions_digest([folder]))
        )
        if stored := cache.read_bytes():
            dialect: Dialect
            dialect, helpers = pickle.loads(stored)
            if is_unchanged(helpers):
                return dialect
        dialect = super().load_used(folder)
        if not dialect.uses:  # the digest does not cover what it would use in turn
            # A long chain in a pattern may be too deep to pickle.
            with contextlib.suppress(RecursionError):
                cache.write_bytes(pickle.dumps((dialect, helper_digests(dialect))))
        return dialect
