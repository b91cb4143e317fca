"""MacKay's evidence framework: penalties and noise from the training data alone (PRML 5.7.2)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from mixlet import _checks, _core
from mixlet._checks import Array
from mixlet.data.censoring import is_censored
from mixlet.data.rows import RowView
from mixlet.network.network import Network
from mixlet.network.topology import check_matrix_size
from mixlet.training.penalties import weight_groups
from mixlet.training.posterior import Posterior

# Weak priors on the biases, which keep a softmax's common shift proper.
_HIDDEN_BIAS_PRECISION, _OUTPUT_BIAS_PRECISION = 0.25, 0.01
# The search starts on the smooth side, but not so far that the first fit is flat: from there the
# evidence would prune everything. The precision is per incoming link; the noise is relative.
_FIRST_PRECISION, _FIRST_NOISE = 0.5, 0.3
_PATIENCE = 5  # updates that do not raise the evidence
_LARGEST_CHANGE = 10.0  # of a precision in one update
_PRUNED = 1e-3  # effective parameters, below which a group's precision stops growing
_TOLERANCE = 1e-7


@dataclass(frozen=True)
class Evidence:
    """For ``weight_decay=``: alternate SCG with re-estimation of the penalties and the noise.

    ``weight_decay="evidence"`` takes the defaults. Each update computes the Gauss-Newton matrix,
    which costs about two gradients for each weight, and allows up to 5,000 weights. Standardise
    the inputs, since the weights of a group share one prior. The network ends with the weights of
    the update that had the highest evidence.

    Parameters
    ----------
    per : {"layer", "input"}
        As for `weight_groups`. With "input" this is automatic relevance determination.
    update_every : int
        Iterations of SCG between updates.
    """

    per: str = "layer"
    update_every: int = 100
    default_max_iter: ClassVar[int] = 3000

    def __post_init__(self) -> None:
        _checks.choice(self.per, "per", ["layer", "input"])
        _checks.count(self.update_every, "update_every")

    def maximize(
        self,
        net: Network,
        rows: tuple[Any, Any, Any],
        minimize: Callable[[Array, int], tuple[str, int]],
        max_iter: int,
        n_threads: int | None,
    ) -> tuple[Posterior, str, int]:
        """Return the posterior, the reason for stopping, and the iteration kept."""
        check_matrix_size(net.n_weights, "a number for weight_decay, or validation data,")
        search = _Search(net, *rows, self.per, n_threads)
        best, best_iter, n_worse = None, 0, 0
        for _ in range(max(1, max_iter)):  # a bound for rounds in which SCG has nothing to do
            reason, n_iter = minimize(search.precisions / search.beta, self.update_every)
            posterior = search.posterior()
            # The updates ignore how the curvature moves with the weights, so in a large network
            # they can drift downhill, into overfitting.
            if best is None or posterior.log_evidence > best.log_evidence - 1e-6:
                best, best_iter, n_worse = posterior, n_iter, 0
            elif (n_worse := n_worse + 1) == _PATIENCE:
                reason = "evidence_peaked"
                break
            if reason == "callback" or n_iter == max_iter:
                break
            if search.update(posterior) < _TOLERANCE and reason != "max_iter":
                break
        assert best is not None
        net.weights = best.network.weights
        return replace(best, relevance=search.relevance(best.network)), reason, best_iter


def as_evidence(weight_decay: Any) -> Evidence | None:
    """Return the options of the evidence, if that is what `weight_decay` asks for."""
    if isinstance(weight_decay, str):
        _checks.choice(weight_decay, "weight_decay, if it is a string,", ["evidence"])
        return Evidence()
    return weight_decay if isinstance(weight_decay, Evidence) else None


class _Search:
    """The hyperparameters: a precision alpha for each weight, and beta for the noise."""

    def __init__(
        self, net: Network, X: Any, T: Any, sample_weight: Any, per: str, n_threads: int | None
    ) -> None:
        self.net, self.n_threads = net, n_threads
        self.X = X if isinstance(X, RowView) else _checks.floats(X, "X")
        self.T = T if is_censored(T) else _checks.floats(T, "T")
        n_rows = len(self.T)
        self.counts = (
            np.ones(n_rows)
            if sample_weight is None
            else _checks.sample_weights(sample_weight, n_rows)
        )
        self.n_values = self.counts.sum() * net.n_outputs
        self.groups = weight_groups(net, per)

        graph = net.topology
        to_output = np.isin(graph.targets, graph.outputs)
        self.precisions = np.where(to_output, _OUTPUT_BIAS_PRECISION, _HIDDEN_BIAS_PRECISION)
        fan_in = np.repeat(graph.fan_in, graph.fan_in)
        for members in self.groups.values():
            self.precisions[members] = _FIRST_PRECISION * fan_in[members].mean()
        self.beta = self.largest_beta = 1.0
        if net.loss.has_noise:  # the priors on the output weights follow the targets' units
            targets = _checks.finite(self.T, "T").reshape(n_rows, -1)
            center = np.average(targets, axis=0, weights=self.counts)
            variance = np.average((targets - center) ** 2, axis=0, weights=self.counts).mean()
            variance = variance or np.mean(center**2) or 1.0
            self.precisions[to_output] /= variance + graph.is_bias[to_output] * np.mean(center**2)
            self.beta = 1 / (_FIRST_NOISE**2 * variance)
            self.largest_beta = 1 / (np.finfo(net.dtype).eps * variance)

    def update(self, present: Posterior) -> float:
        """Re-estimate the hyperparameters, and return the size of the change."""
        determined = _determined(present.root, self.precisions)
        weights, change = present.network.weights, 0.0
        for members in self.groups.values():
            old, gamma = self.precisions[members[0]], determined[members].sum()
            new = _limited(old, gamma, np.sum(weights[members] ** 2))  # (5.178)
            if gamma > _PRUNED or new < old:
                self.precisions[members] = new
                change = max(change, abs(np.log(new / old)))
        if self.net.loss.has_noise:
            freedom = self.n_values - present.n_effective
            error = present.network.error(self.X, self.T, self.counts, n_threads=self.n_threads)
            beta = min(_limited(self.beta, freedom, 2 * error), self.largest_beta)  # (5.180)
            change, self.beta = max(change, abs(np.log(beta / self.beta))), beta
        return change

    def posterior(self) -> Posterior:
        """Return the approximation at the present weights, but for `relevance`."""
        exact, rows = self.net.copy("float64"), (self.X, self.T, self.counts)
        curvature = exact.hessian(*rows, kind="gauss_newton", n_threads=self.n_threads)
        curvature *= self.beta
        root = _core.posterior_root(curvature, self.precisions)
        error = exact.error(*rows, n_threads=self.n_threads)
        has_noise = self.net.loss.has_noise
        log_evidence = (  # (5.175)
            -self.beta * error
            - self.precisions @ exact.weights**2 / 2
            + np.log(root.diagonal() * np.sqrt(self.precisions)).sum()
            + has_noise * self.n_values / 2 * np.log(self.beta / (2 * np.pi))
        )
        return Posterior(
            log_evidence=float(log_evidence),
            n_effective=float(_determined(root, self.precisions).sum()),
            noise=float(self.beta**-0.5) if has_noise else None,
            penalties={
                name: float(self.precisions[group[0]]) for name, group in self.groups.items()
            },
            relevance=np.empty(0),
            precisions=self.precisions.copy(),
            root=root,
            network=exact,
        )

    def relevance(self, net: Network) -> Array:
        """Return the root-mean-square input Jacobian."""
        step = max(64, 2**20 // (net.n_inputs * net.n_outputs))
        squares = np.zeros(net.n_inputs)
        for start in range(0, len(self.counts), step):
            jacobian = net.jacobian(self.X[start : start + step], n_threads=self.n_threads)
            squares += np.einsum(
                "n,nki,nki->i", self.counts[start : start + step], jacobian, jacobian
            )
        return np.asarray(np.sqrt(squares / self.n_values))


def _determined(root: Array, precisions: Array) -> Array:
    """Return each weight's share of the effective number of parameters (PRML 5.179)."""
    return np.asarray(1 - precisions * np.einsum("ij,ij->j", root, root)).clip(0, 1)


def _limited(old: float, count: float, sum_of_squares: float) -> float:
    """Return the precision ``count / sum_of_squares``, but not too far from the old one."""
    if count >= _LARGEST_CHANGE * old * sum_of_squares:
        return _LARGEST_CHANGE * old
    return max(count / sum_of_squares, old / _LARGEST_CHANGE)
