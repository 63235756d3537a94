"""PyTorch is an optional dependency."""


def require_torch() -> None:
    """Raises an ImportError that says what to install, if PyTorch is missing."""
    try:
        import torch  # noqa: F401
    except ImportError:
        raise ImportError(
            "this needs PyTorch: install nodegen's `torch` extra, or `pip install torch`"
        ) from None
