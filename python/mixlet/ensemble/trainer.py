"""Training members side by side, through joblib."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from mixlet import _checks, tuning
from mixlet._checks import Array
from mixlet._progress import ProgressBar
from mixlet.data.dataset import Dataset
from mixlet.data.folds import make_folds
from mixlet.encoding.columns import Encoding
from mixlet.encoding.unknowns import Unknowns
from mixlet.ensemble.schedule import Candidate, Candidates
from mixlet.ensemble.trial import Cancellation, Job, Trial
from mixlet.heads.base import Head
from mixlet.model.model import Member

type Order = tuple[Job, Dataset, Dataset | None]  # with the rows to train on, and those held out


@dataclass(frozen=True)
class Trainer:
    """Trains the members of any recipe: the first on the first fold, and so on in turn."""

    head: Head
    encodings: list[Encoding]
    data: Dataset
    training: Sequence[Array | slice]
    held_out: Sequence[Dataset]  # none, or one for each of those
    starts: Sequence[Member]
    seed: int
    n_threads: int
    bar: ProgressBar
    unknowns: Unknowns | None = None  # for stand-ins

    @classmethod
    def on_folds(
        cls,
        head: Head,
        encodings: list[Encoding],
        data: Dataset,
        cv: Any,
        n_members: int | None,
        starts: Sequence[Member],
        seed: int,
        n_threads: int,
        bar: ProgressBar,
    ) -> Self:
        """Split the rows. `cv` is as for `make_folds`, or the rows of X_val."""
        most = min(
            tuning.MOST_HELD_OUT, max(200, tuning.MOST_HELD_OUT * 100 // head.loss.n_outputs)
        )
        training: list[Array | slice]
        if isinstance(cv, Dataset):
            training, held_out = [slice(None)] * tuning.N_FOLDS, [cv.at_most(most)] * tuning.N_FOLDS
        else:
            is_few = (n_members or tuning.N_FOLDS) < tuning.N_FOLDS
            if cv is None and (is_few or len(data) < tuning.FEW_ROWS):
                cv = 2 * tuning.N_FOLDS  # so that each member sees more of the rows
            folds = make_folds(data, cv, head.strata(data.targets), seed)
            training = [fold.training for fold in folds]
            held_out = [data[fold.held_out].at_most(most) for fold in folds]
        return cls(head, encodings, data, training, held_out, starts, seed, n_threads, bar)

    @property
    def n_inputs(self) -> int:
        """About how many a network has."""
        return sum(len(encoding.inputs["soft"]) for encoding in self.encodings)

    def __call__(self, candidates: Candidates, count: int) -> Candidates:
        """Bring each candidate up to so many trials."""
        turns = [(c, i) for c in candidates.values() for i in range(len(c.trials), count)]
        turns.sort(key=lambda turn: -turn[0].recipe.cost * tuning.STAGES[: turn[0].n_stages][-1])
        orders = (self._order(candidate, number) for candidate, number in turns)
        trials = {name: list(candidate.trials) for name, candidate in candidates.items()}
        for trial in _run_all(orders, len(turns), self.n_threads):
            trials[trial.member.recipe].append(trial)
            self.bar.advance()
        return {name: replace(c, trials=tuple(trials[name])) for name, c in candidates.items()}

    def _order(self, candidate: Candidate, number: int) -> Order:
        recipe, fold = candidate.recipe, number % len(self.training)
        earlier = [member.network for member in self.starts if member.recipe == recipe.name]
        start = earlier[number] if number < len(earlier) else None
        seed = _checks.seed(np.random.default_rng([self.seed, number, *recipe.name.encode()]))
        job = Job(self.head, self.encodings, recipe, candidate.n_stages, start, seed, self.unknowns)
        rows = self.training[fold]
        n_inputs = sum(len(e.inputs[recipe.shape]) + len(e.levels) for e in self.encodings)
        if len(self.data.rows[rows]) > (most := tuning.MOST_CELLS // max(1, n_inputs)):
            rows = np.arange(len(self.data))[rows]
            rows = np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
        return job, self.data[rows], self.held_out[fold] if self.held_out else None


def _run_all(orders: Iterable[Order], n_orders: int, n_threads: int) -> Iterator[Trial]:
    """Yield the trials in order. If the caller is interrupted, they all stop."""
    if not n_orders:
        return
    cancellation, n_jobs = Cancellation(), min(n_threads, n_orders)
    backend, _ = get_active_backend(prefer="threads")
    # Within one process the core shares the threads out, and the last job gets all of them.
    n_sharing = 1 if getattr(backend, "uses_threads", False) else effective_n_jobs(n_jobs)
    return_as = "generator" if backend.supports_return_generator else "list"
    pool = Parallel(
        n_jobs, prefer="threads", return_as=return_as, batch_size=1, pre_dispatch="n_jobs"
    )
    try:
        yield from pool(
            delayed(_run)(
                job,
                *_apart(training),
                *_apart(held_out),
                max(1, n_threads // n_sharing),
                cancellation,
            )
            for job, training, held_out in orders
        )
    finally:
        cancellation.set()


def _apart(rows: Dataset | None) -> tuple[Dataset | None, Array | None]:
    """Take the matrix out: joblib sends an argument of its own only once to each Dask worker."""
    return (None, None) if rows is None else (replace(rows, matrix=np.empty((0, 0))), rows.matrix)


def _run(
    job: Job,
    training: Dataset,
    matrix: Array,
    held_out: Dataset | None,
    its_matrix: Array,
    *others: Any,
) -> Trial:
    held_out = None if held_out is None else replace(held_out, matrix=its_matrix)
    return job.run(replace(training, matrix=matrix), held_out, *others)
