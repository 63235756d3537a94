"""Has a random operator draw from PyTorch's generator, as PyTorch's own do.

Each call takes a seed from that generator, and hands it to numpy or to onnxruntime. So
`torch.manual_seed` fixes the draw, and checkpointing replays it.
"""

from __future__ import annotations

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy
import torch
from torch._C import _functorch
from torch._functorch import compile_utils
from torch._functorch.pyfunctorch import retrieve_current_functorch_interpreter
from torch.utils._pytree import tree_any_only, tree_map_only

from ..graph import GraphError

_VMAP_MODE: Any = torch._C._parse_dispatch_key("FuncTorchVmapMode")
_numpy_lock = threading.RLock()


def new_seed(device: torch.device) -> int:
    """Draws on the tensors' device, since a compiled checkpoint restores no other."""
    return int(torch.randint(1 << 32, (), device=device))


@contextmanager
def seeded_numpy(seed: int) -> Iterator[None]:
    """Seeds numpy's global generator and each new `default_rng()`, and then undoes that."""
    entropy = vars(numpy.random.bit_generator)
    with _numpy_lock:
        state, randbits = numpy.random.get_state(legacy=False), entropy.get("randbits")
        numpy.random.seed(seed)
        entropy["randbits"] = random.Random(seed).getrandbits
        try:
            yield
        finally:
            entropy["randbits"] = randbits
            numpy.random.set_state(state)


def register_random(library: Any, operator: torch._ops.OpOverload) -> None:
    """Informs the parts of PyTorch that ignore the tag `nondeterministic_seeded`."""
    # The compiler merges equal calls of any operator that this list lacks.
    compile_utils.rand_ops.append(operator.overloadpacket)

    def under_vmap(*args: object, **kwargs: object) -> object:
        """PyTorch calls an operator once for each row, but just once if it has no rows."""
        vmap: Any = retrieve_current_functorch_interpreter()
        level, randomness = vmap.level(), vmap.randomness()
        has_rows = tree_any_only(
            torch.Tensor, lambda t: _functorch.maybe_get_level(t) == level, args
        )

        def repeated(tensor: torch.Tensor) -> torch.Tensor:
            rows = tensor.expand(vmap.batch_size(), *tensor.shape)
            return _functorch._add_batch_dim(rows, 0, level)

        if randomness == "different" and not has_rows:
            if not tree_any_only(torch.Tensor, lambda t: True, args):
                raise GraphError(f"{operator} needs an input to draw for each row")
            args = tree_map_only(torch.Tensor, repeated, args)
        elif randomness == "error" or (randomness == "same" and has_rows):
            raise GraphError(
                f"{operator} is random, so vmap needs randomness='different', or "
                "'same' with inputs that are not batched"
            )
        with torch._C._ExcludeDispatchKeyGuard(torch.DispatchKeySet(_VMAP_MODE)):
            return operator(*args, **kwargs)

    library.impl(operator, under_vmap, _VMAP_MODE.name)
