"""What the members said of the rows that they did not train on."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np

from mixlet import tuning
from mixlet._checks import Array
from mixlet.data.censoring import ends, exposure_of
from mixlet.data.dataset import Dataset
from mixlet.ensemble.out_of_fold import Choice
from mixlet.ensemble.schedule import Candidates
from mixlet.ensemble.trainer import Trainer
from mixlet.heads.base import Head
from mixlet.network.blocks import passthrough
from mixlet.network.network import Network


@dataclass(frozen=True)
class HeldOut:
    """It is kept in memory and in a pickle, but no model file has it.

    Attributes
    ----------
    rows : ndarray of shape (m,)
        Ascending positions in the training data.
    parts : list
        (m, n_outputs) outputs, each with a network that widens them, and their weight.
    exposure : ndarray of shape (m,) or None
    marks : ndarray of shape (m,)
        Each row's `fingerprints`.
    """

    rows: Array
    parts: list[tuple[Array, Network, float]]
    exposure: Array | None
    marks: Array

    @classmethod
    def gather(
        cls, trainer: Trainer, candidates: Candidates, choices: dict[str, Choice]
    ) -> tuple[Self, Dataset]:
        """Return the chosen stages' outputs, and the rows that they are for."""
        folds = trainer.held_out[: min(len(c.trials) for c in candidates.values())]
        judged = Dataset.concatenate(folds)
        first = np.unique(judged.rows, return_index=True)[1]
        parts, judged = [], judged[first]
        for name, choice in choices.items():
            trials = candidates[name].trials[: len(folds)]
            outputs = np.concatenate([trial.outputs[choice.stage] for trial in trials])[first]
            reader = passthrough(trials[0].member.network.loss)
            for is_wide, share in (False, 1 - tuning.WIDE_SHARE), (True, tuning.WIDE_SHARE):
                widened = trainer.head.widen(reader, choice.widening(is_wide))
                parts.append((outputs, widened, share * choice.weight))
        marks = fingerprints(judged.matrix, judged.rows, judged.values)
        return cls(judged.rows, parts, exposure_of(judged.values), marks), judged

    def __getitem__(self, which: Array) -> Self:
        parts = [(outputs[which], net, weight) for outputs, net, weight in self.parts]
        exposure = None if self.exposure is None else self.exposure[which]
        return replace(
            self, rows=self.rows[which], parts=parts, exposure=exposure, marks=self.marks[which]
        )

    def find(self, matrix: Array, y: Array) -> tuple[Array, Array] | None:
        """If these are training rows, return which have a prediction here, and its place."""
        marks = fingerprints(matrix, np.arange(len(matrix)), y)
        _, rows, places = np.intersect1d(
            _numbered(marks), _numbered(self.marks), return_indices=True
        )
        # Where rows often repeat, new ones equal old ones by chance. Only the whole set tells.
        are_telling = len(np.unique(self.marks)) > 0.9 * len(self.marks)
        if len(places) < len(self.marks) and not (are_telling and len(rows) > len(matrix) / 2):
            return None
        return np.sort(rows), places[np.argsort(rows)]

    def answer(self, head: Head, n_threads: int = 1) -> Any:
        """Return the head's answer for those rows."""
        members = [(outputs, net.packed(), weight, None) for outputs, net, weight in self.parts]
        answer = head.answer(members, n_threads)
        return answer if self.exposure is None else answer.with_exposure(self.exposure)


def fingerprints(matrix: Array, rows: Array, y: Array) -> Array:
    """Return a hash of each of these rows with its targets, to know it again."""
    blocks = (matrix[rows, j : j + 64] for j in range(0, matrix.shape[1], 64))
    marks, random = np.zeros(len(rows), np.uint64), np.random.default_rng(0)
    for block in chain(blocks, [ends(y, "y")[0].reshape(len(rows), -1)]):
        bits = np.where(np.isnan(block), np.inf, block + 0.0).astype(np.float64).view(np.uint64)
        factors = random.integers(2**63, size=bits.shape[1], dtype=np.uint64)
        marks += np.einsum("nc,c->n", bits ^ (bits >> 32), 2 * factors + 1)
    return marks


def _numbered(marks: Array) -> Array:
    """Make equal marks differ by how many came before."""
    order = np.argsort(marks, kind="stable")
    n_before = np.arange(len(marks)) - np.searchsorted(marks[order], marks[order])
    return np.asarray(marks + n_before.astype(np.uint64)[np.argsort(order)])
