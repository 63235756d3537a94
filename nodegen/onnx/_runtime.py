"""Imports onnxruntime, which is optional."""

from __future__ import annotations

import os
from types import ModuleType


def import_onnxruntime() -> ModuleType:
    """The package, with its telemetry off unless the user has set the variable."""
    setting = os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
    except ImportError:
        raise ImportError(
            "this needs onnxruntime: install nodegen's `run` extra, or `pip install onnxruntime`"
        ) from None
    if setting == "1":
        # The variable comes too late if the caller has started the runtime already.
        onnxruntime.disable_telemetry_events()
    runtime: ModuleType = onnxruntime
    return runtime
