"""The same networks in NumPy, PyTorch and JAX, as fast as we know how to write them.

Each peer gets its weights as separate matrices and its data already on the device. Data can lie
with one row or one column for each case; which is faster varies, so both are offered.
"""

import math
import os
import sys
from collections.abc import Callable
from importlib.util import find_spec
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np

import mixlet as mx
from cases import FAMILIES, STANDARD, Case

type Layers = list[tuple[Any, Any]]  # (weights (units, sources), biases (units,))
type Evaluate = Callable[[], tuple[Any, Layers]]

HALF_LOG_TWO_PI = math.log(2 * math.pi) / 2
WANTED = os.environ.get("PEERS", "jax torch")
HAS_JAX, HAS_TORCH = (name in WANTED and find_spec(name) is not None for name in ("jax", "torch"))
if HAS_JAX:
    import jax

    jax.config.update("jax_enable_x64", True)
    JAX = SimpleNamespace(
        xp=jax.numpy,
        softplus=jax.nn.softplus,
        logsumexp=jax.nn.logsumexp,
        tanh=jax.numpy.tanh,
        silu=jax.nn.silu,
        relu=jax.nn.relu,
    )
if HAS_TORCH:
    import torch

    TORCH = SimpleNamespace(
        xp=torch,
        softplus=torch.nn.functional.softplus,
        logsumexp=torch.logsumexp,
        tanh=torch.tanh,
        silu=torch.nn.functional.silu,
        relu=torch.relu,
    )


def needs(*names: str) -> None:
    """End a script that has nothing to compare with."""
    if missing := [name for name in names if find_spec(name) is None]:
        print(f"Skipped: {', '.join(missing)} is not installed")
        sys.exit()


def split(case: Case, flat: Any) -> Layers:
    layers, start = [], 0
    for below, above in pairwise([case.n_inputs, *case.hidden, case.loss.n_outputs]):
        block = flat[start : start + above * (below + 1)].reshape(above, below + 1)
        layers.append((block[:, 1:].copy(), block[:, 0].copy()))
        start += block.size
    return layers


def dense_positions(case: Case, net: mx.Network) -> np.ndarray:
    """Return where a network's weights lie among those of the fully linked one."""
    full = mx.Network.mlp(case.n_inputs, case.hidden, case.loss).topology
    keys = [graph.targets * len(full.names) + graph.sources for graph in (full, net.topology)]
    return np.searchsorted(*keys)


def join(layers: Layers) -> np.ndarray:
    return np.concatenate(
        [np.column_stack([np.asarray(b), np.asarray(W)]).ravel() for W, b in layers]
    )


def outputs(lib: Any, case: Case, layers: Layers, X: Any, axis: int) -> Any:
    """Return the raw outputs. `axis` is the one along which units lie."""
    for depth, (W, b) in enumerate(layers):
        X = getattr(lib, case.activation)(X) if depth else X
        X = X @ W.T + b if axis else W @ X + b[:, None]
    return X


def error(lib: Any, case: Case, layers: Layers, X: Any, T: Any, axis: int) -> Any:
    """Return the summed error, for automatic differentiation."""
    y = outputs(lib, case, layers, X, axis)

    def part(array: Any, start: int, size: int) -> Any:
        return array[:, start : start + size] if axis else array[start : start + size]

    loss, xp = case.loss, lib.xp
    if isinstance(loss, mx.losses.SquaredError):
        return ((y - T) ** 2).sum() / 2
    if isinstance(loss, mx.losses.BinaryCrossEntropy):
        return (lib.softplus(y) - T * y).sum()
    if isinstance(loss, mx.losses.SoftmaxCrossEntropy):
        labels = xp.arange(loss.n_classes)
        return (
            lib.logsumexp(y, axis).sum() - (y * ((labels if axis else labels[:, None]) == T)).sum()
        )

    K, L = loss.n_components, loss.n_targets
    group = [part(y, start, K) for start in range(0, loss.n_outputs, K)]
    if loss.family != "normal":
        joint = group[0] + _log_density(loss.families[0], T, *group[1:])
    elif loss.covariance == "full":
        joint, couplings = group[0], iter(group[1 + 2 * L :])
        r = [group[1 + L + j] - part(T, j, 1) for j in range(L)]
        for i in range(L):
            z = sum((next(couplings) * r[j] for j in range(i)), r[i]) * xp.exp(-group[1 + i])
            joint = joint - group[1 + i] - 0.5 * z * z - HALF_LOG_TWO_PI
    else:
        distance = sum((group[2 + j] - part(T, j, 1)) ** 2 for j in range(L))
        joint = group[0] - L * (group[1] + HALF_LOG_TWO_PI) - 0.5 * distance * xp.exp(-2 * group[1])
    return (lib.logsumexp(group[0], axis) - lib.logsumexp(joint, axis)).sum()


def _log_density(
    family: mx.families.Family, t: Any, log_scale: Any, mean: Any, shape: Any = None
) -> Any:
    """Return the components' log-densities in JAX."""
    xp, stats = jax.numpy, jax.scipy.stats
    scale = xp.exp(log_scale)
    if family.is_log:
        return stats.norm.logpdf(xp.log(t), mean, scale) - xp.log(t)
    if family.is_count:
        size, log_gamma = xp.exp(-2 * log_scale), jax.scipy.special.gammaln
        odds = mean + 2 * log_scale
        ways = log_gamma(t + size) - log_gamma(size) - log_gamma(t + 1)
        return ways + t * odds - (t + size) * jax.nn.softplus(odds)
    if family.has_dof:
        return stats.t.logpdf(t, 2.01 + xp.exp(shape), mean, scale)
    if family.is_periodic:
        kappa = scale**-2
        return kappa * (xp.cos(t - mean) - 1) - xp.log(2 * np.pi * jax.scipy.special.i0e(kappa))
    low, high = (
        stats.norm.cdf(end, mean, scale) for end in family.bounds
    )  # fast, but not in the tails
    return stats.norm.logpdf(t, mean, scale) - xp.log(high - low)


def laid_out(X: np.ndarray, T: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    return (X, T) if axis else (X.T.copy(), T.T.copy())


def numpy_gradient(
    case: Case, layers: Layers, X: np.ndarray, T: np.ndarray
) -> tuple[float, Layers]:
    """Backpropagate by hand through a tanh mixture network, with one column for each case."""
    values = [X]
    for depth, (W, b) in enumerate(layers, 1):
        a = W @ values[-1]
        a += b[:, None]
        values.append(np.tanh(a, out=a) if depth < len(layers) else a)
    y = values.pop()
    K, L = case.loss.n_components, case.loss.n_targets

    def softmax(scores: np.ndarray) -> tuple[np.ndarray, float]:
        top = scores.max(axis=0)
        shares = np.exp(scores - top)
        total = shares.sum(axis=0)
        return shares / total, float(np.sum(top + np.log(total)))

    inverse = np.exp(-y[K : 2 * K])
    z = (y[2 * K :].reshape(L, K, -1) - T[:, None]) * inverse
    distance = (z * z).sum(axis=0)
    pi, log_prior = softmax(y[:K])
    gamma, log_joint = softmax(y[:K] - L * y[K : 2 * K] - 0.5 * distance)
    delta = np.concatenate([pi - gamma, gamma * (L - distance), *(z * (gamma * inverse))])

    gradient = []
    for (W, _), below in zip(reversed(layers), reversed(values), strict=True):
        gradient.append((delta @ below.T, delta.sum(axis=1)))
        if below is not X:
            delta = W.T @ delta
            below *= below
            delta *= np.subtract(1, below, out=below)
    return log_prior - log_joint + T.size * HALF_LOG_TWO_PI, gradient[::-1]


def gradient_calls(
    case: Case, net: mx.Network, X: np.ndarray, T: np.ndarray
) -> dict[str, list[Evaluate]]:
    """Return, for each installed peer, its ways of evaluating the error and gradient."""
    dense = np.zeros(mx.Network.mlp(case.n_inputs, case.hidden, case.loss).n_weights, net.dtype)
    dense[dense_positions(case, net)] = net.weights
    layers, columns = split(case, dense), laid_out(X, T, 0)
    calls: dict[str, list[Evaluate]] = {}
    if case in STANDARD.values():
        calls["NumPy"] = [lambda: numpy_gradient(case, layers, *columns)]
    if HAS_TORCH and case not in FAMILIES.values():
        torch.compiler.reset()
        for name, wrap in ("PyTorch", lambda f: f), ("torch.compile", torch.compile):
            calls[name] = [_torch_call(case, layers, X, T, axis, wrap) for axis in (0, 1)]
    if HAS_JAX:
        calls["JAX jit"] = [_jax_call(case, layers, X, T, axis) for axis in (0, 1)]
    return calls


def _torch_call(case: Case, layers: Layers, X: Any, T: Any, axis: int, wrap: Any) -> Evaluate:
    leaves = [torch.tensor(array, requires_grad=True) for layer in layers for array in layer]
    pairs = list(zip(leaves[::2], leaves[1::2], strict=True))
    X, T = map(torch.tensor, laid_out(X, T, axis))
    function = wrap(lambda: error(TORCH, case, pairs, X, T, axis))

    def call() -> tuple[Any, Layers]:
        value = function()
        gradient = torch.autograd.grad(value, leaves)
        return value.detach(), list(zip(gradient[::2], gradient[1::2], strict=True))

    return call


def _jax_call(case: Case, layers: Layers, X: Any, T: Any, axis: int) -> Evaluate:
    function = jax.jit(jax.value_and_grad(lambda w, X, T: error(JAX, case, w, X, T, axis)))
    arguments = jax.device_put((layers, *laid_out(X, T, axis)))

    def call() -> tuple[Any, Layers]:
        value, gradient = function(*arguments)
        return value.block_until_ready(), gradient

    return call
