"""Saving and loading models. docs/file-format.md describes the file."""

from os import PathLike
from typing import Any

__all__ = ["load", "save"]


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write a network, a fitted estimator or a mixture to a file, atomically."""
    from mixlet.files import container, records

    container.write(path, *records.encode(model))


def load(path: str | PathLike[str]) -> Any:
    """Read a file that `save` wrote. No code from the file runs.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Network, MDNRegressor, NetRegressor, NetClassifier or Mixture

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or is from a newer release.
    """
    from mixlet.files import container, records

    try:
        return records.decode(*container.read(path))
    except OSError:
        raise
    except Exception as error:  # whatever a malformed record trips over
        raise ValueError(f"cannot load {str(path)!r}: {error}") from error
