"""How a model did on held-out rows, beside two simple rivals."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scores:
    """The figures of `summary`.

    Attributes
    ----------
    n_trained, n_scored : int
        Numbers of rows.
    errors : list of (measure, target, model's, linear model's, constant's)
        Lower is better.
    calibration : list of (claim, target, the share claimed, the share found)
    """

    n_trained: int
    n_scored: int
    errors: list[tuple[str, int, float, float, float]]
    calibration: list[tuple[str, int, float, float]]
