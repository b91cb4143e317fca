"""Training one member, and keeping its weights and held-out outputs at several stages."""

from dataclasses import dataclass, replace
from math import ceil
from threading import Event

import numpy as np

from mixlet import tuning
from mixlet._checks import Array
from mixlet.data.dataset import Dataset
from mixlet.data.rows import HidingView, RowView
from mixlet.encoding.columns import Encoding
from mixlet.encoding.encoder import Encoder
from mixlet.encoding.unknowns import Unknowns
from mixlet.ensemble import architecture
from mixlet.ensemble.architecture import Architecture
from mixlet.ensemble.recipes import Recipe
from mixlet.heads.base import Head
from mixlet.model.model import Member
from mixlet.network.blocks import passthrough
from mixlet.network.network import Network
from mixlet.solvers import MemberAdam
from mixlet.training.evidence import as_evidence
from mixlet.training.train import Progress, TrainResult, train

_ROWS_BETWEEN_CALLS = 50_000  # back into Python, to see whether to stop


class Cancellation(Event):
    """Lets the thread that gets Ctrl-C stop those that train. Other processes get a fresh one."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Cancellation, ()


@dataclass(frozen=True)
class Trial:
    """A trained member, before the choice of its stage, widening and weight."""

    member: Member
    stages: list[Array]  # its weights at each
    outputs: list[Array]  # its (n, n_outputs) held-out outputs at each, if it had such rows


@dataclass(frozen=True)
class Job:
    """Everything that training one member needs but the rows, so that it can run anywhere."""

    head: Head
    encodings: list[Encoding]
    recipe: Recipe
    n_stages: int  # training stops after so many
    start: Network | None  # for a warm start
    seed: int
    unknowns: Unknowns | None = None  # for a stand-in, the columns to hide

    def run(
        self, data: Dataset, held_out: Dataset | None, n_threads: int, cancellation: Event
    ) -> Trial:
        """Train on `data`."""
        head, recipe, random = self.head, self.recipe, np.random.default_rng(self.seed)
        if recipe.is_simple:  # the evidence takes the sum of the weights for the number of rows
            data = replace(data, weights=data.counts / data.counts.mean())
        dtype = "float32" if recipe.needs_hold_out and not recipe.is_simple else "float64"
        guide = head.guide(data.targets)
        encoder = Encoder.fit(
            self.encodings, data, guide, recipe.shape, recipe.has_levels, dtype, self.seed
        )
        whitening = encoder.whiten() if recipe.is_whitened else None
        waved = (
            encoder.telling_numbers(guide, tuning.MOST_WAVED) if recipe.waves else encoder.numbers
        )
        built = architecture.build(recipe, len(encoder.features), waved, head, dtype, random)
        net, leverage, X = built.network, None, self._view(encoder)
        self._initialise(net)
        trained = (
            architecture.with_loss(net, head.anchored(recipe.anchor)) if recipe.anchor else net
        )
        whole, ends, result = self._train(
            built._replace(network=trained), X, data, n_threads, cancellation
        )
        stages, extras = [w[: net.n_weights] for w in whole], [w[net.n_weights :] for w in whole]
        if whitening is not None:
            stages = [architecture.absorbed(net, weights, whitening) for weights in stages]
        if recipe.is_simple and result.posterior is not None:
            net, leverage = head.from_evidence(result.posterior, X, data.targets, data.counts)
            stages = [net.weights]
        member = Member(recipe.name, encoder.features, net, 1.0, result.history, leverage)
        if held_out is None:
            return Trial(member, stages, [])
        outputs = self._outputs(member, stages, held_out)
        if not recipe.is_simple:  # summed as if over the training rows, like the training error
            curve, reader = np.full(result.n_iter, np.nan), passthrough(trained.loss)
            for end, found, own in zip(ends, outputs, extras, strict=True):
                found = np.column_stack([found, np.tile(own, (len(found), 1))])
                error = reader.error(found, held_out.targets, held_out.weights, n_threads=1)
                curve[min(end, len(curve)) - 1 :][:1] = (
                    error * data.counts.sum() / held_out.counts.sum()
                )
            result.history["validation_error"] = curve
        return Trial(member, stages, outputs)

    def _view(self, encoder: Encoder) -> RowView:
        if self.unknowns is None:
            return RowView(encoder.training_inputs)
        columns = encoder.features.columns
        columns[~np.isin(columns, list(self.unknowns.flags))] = -1
        (values,) = RowView(self.unknowns.hidden[None], None, encoder.features).inputs()
        return HidingView(encoder.training_inputs, columns, values, tuning.MOST_HIDDEN)

    def _initialise(self, net: Network) -> None:
        """Go on from the earlier network if it has this shape, and was trained on such inputs."""
        self.head.initialise(net)
        if (
            self.start is not None
            and not self.recipe.is_whitened
            and np.array_equal(self.start.topology.sources, net.topology.sources)
        ):
            net.weights = self.start.weights

    def _train(
        self, built: Architecture, X: RowView, data: Dataset, n_threads: int, cancellation: Event
    ) -> tuple[list[Array], list[int], TrainResult]:
        """Return the network's weights at each stage, and their iterations; 0 is the last."""
        recipe, solver, net = self.recipe, self.recipe.solver, built.network
        if isinstance(solver, MemberAdam):
            solver = replace(solver, n_gates=built.n_gates, n_spared=built.n_spared)
        period = max(1, min(int(recipe.max_iter * tuning.STAGES[0]), _ROWS_BETWEEN_CALLS // len(X)))
        ends = [ceil(share * recipe.max_iter / period) * period for share in tuning.STAGES]
        has_stages = recipe.needs_hold_out and as_evidence(recipe.weight_decay) is None
        ends = ends[: self.n_stages] if has_stages else [0]
        stages: list[Array] = []

        def keep_stage(progress: Progress) -> bool:
            stages.extend([net.weights] * ends.count(progress.iteration))
            return progress.iteration == ends[-1] < recipe.max_iter or cancellation.is_set()

        result = train(
            net,
            X,
            data.targets,
            solver,
            recipe.max_iter,
            sample_weight=data.weights,
            weight_decay=recipe.weight_decay,
            callback=keep_stage,
            callback_every=period,
            progress=False,
            n_threads=n_threads,
            random_state=self.seed,
        )
        stages += [net.weights] * (len(ends) - len(stages))
        return stages, ends, result

    def _outputs(self, member: Member, stages: list[Array], held_out: Dataset) -> list[Array]:
        X = held_out.view(member.features).inputs(member.network.dtype)
        outputs = [member.network.copy(weights=w).forward(X, n_threads=1) for w in stages]
        if member.leverage is None:
            return outputs
        terms = member.leverage.forward(X, n_threads=1)
        return [self.head.with_leverage(one, terms) for one in outputs]
