from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

type _Array = NDArray[Any]
type Rows = _Array | View
type Data = tuple[Rows, Rows, Rows | None]  # inputs, targets, sample weights
type Solver = ScgOptions | SgdOptions | AdamOptions

type Fitted = tuple[Engine64, _Array]  # with packed weights
type _Leverage = tuple[Fitted, int, _Array]  # with the first scale's place, and ceilings
type Member = tuple[Rows, Fitted, float, _Leverage | None]  # the float is its weight

def describe_build() -> dict[str, str]: ...
def posterior_root(matrix: _Array, penalties: _Array, /) -> _Array: ...
def matmul(left: _Array, right: _Array, /) -> _Array: ...
def average(members: Sequence[Member], n_threads: int, /) -> _Array: ...
def join(
    members: Sequence[Member], factors: _Array, shifts: _Array, n_threads: int, /
) -> _Array: ...
def pull_back(
    members: Sequence[Member], derivatives: _Array, factors: _Array, n_threads: int, /
) -> _Array: ...
def factors_from_couplings(scales: _Array, couplings: _Array, n_threads: int, /) -> _Array: ...
def marginal_scales(factors: _Array, n_threads: int, /) -> _Array: ...
def reorder_factors(factors: _Array, order: Sequence[int], n_threads: int, /) -> _Array: ...
def conditional_offsets(factors: _Array, given: _Array, n_threads: int, /) -> _Array: ...

class Batch:
    def __init__(
        self,
        weights: _Array,
        means: _Array,
        scales: _Array,
        dof: _Array | None,
        factors: _Array | None,
        families: Sequence[Sequence[float]],
        n_threads: int,
        /,
    ) -> None: ...
    def answer(self, query: str, values: _Array, upper_values: _Array, /) -> _Array: ...
    def density(self, points: _Array, as_log: bool, /) -> _Array: ...
    def log_likelihood(self, lower: _Array, upper: _Array, /) -> _Array: ...
    def total_density(self, points: _Array, row_weights: _Array, /) -> _Array: ...
    def moments(self, as_matrix: bool, /) -> tuple[_Array, _Array]: ...
    def sample(self, size: int, seed: int, /) -> _Array: ...
    def sensitivities(self, target: int, quantiles: _Array | None, /) -> _Array: ...
    def group_components(self, n_kept: int, /) -> _Array: ...
    def modes(self, min_prominence: float, min_mass: float, max_modes: int, /) -> _Array: ...
    def highest_joint_peak(self) -> _Array: ...
    def highest_density_region(self, coverage: _Array, /) -> _Array: ...

class Features:
    def __init__(
        self, table: _Array, curves: Sequence[tuple[int, float, float, _Array, _Array]], /
    ) -> None: ...

class View:
    def __len__(self) -> int: ...
    def hide(self, columns: list[int], values: list[float], rate: float, /) -> None: ...
    def read32(self, n_threads: int, /) -> _Array: ...
    def read64(self, n_threads: int, /) -> _Array: ...
    def __init__(
        self,
        array: _Array,
        indices: _Array | None,
        features: Features,
        /,
    ) -> None: ...

class Batching:
    def __init__(
        self,
        batch_size: int,
        seed: int,
        mean_sample_weight: float,
        is_shared: bool,
        dropout: float,
        /,
    ) -> None: ...

class ScgOptions:
    def __init__(self, restart_every: int, gradient_tolerance: float, /) -> None: ...

class SgdOptions:
    def __init__(self, batching: Batching, learning_rate: float, /) -> None: ...

class AdamOptions:
    def __init__(
        self,
        batching: Batching,
        learning_rate: float,
        warmup: float,
        cosine: bool,
        decoupled_decay: float,
        undecayed: Sequence[int],
        clip_norm: float,
        averaging: float,
        beta2: float,
        n_sparse: int,
        lasso: float,
        /,
    ) -> None: ...

class Objective64:
    def __init__(self, function: Callable[[_Array], tuple[float, float, _Array]], /) -> None: ...
    def minimize(
        self,
        solver: Solver,
        weights: _Array,
        max_iter: int,
        validation: Objective64 | None = None,
        patience: int = 0,
        callback: Callable[[int, tuple[float, float, float, float]], bool] | None = None,
        callback_every: int = 1,
        tick: Callable[[int], None] | None = None,
    ) -> tuple[str, _Array, int]: ...

class Engine64:
    def __init__(
        self,
        offsets: _Array,
        sources: _Array,
        activations: _Array,
        depths: _Array,
        inputs: _Array,
        outputs: _Array,
        loss: str,
        options: dict[str, list[float]],
        /,
    ) -> None: ...
    def layers(
        self, weights: _Array, /
    ) -> tuple[list[tuple[int, list[int], _Array, _Array, list[int]]], list[int]]: ...
    def pack(self, weights: _Array, /) -> _Array: ...
    def forward(self, packed: _Array, rows: Rows, activate: bool, n_threads: int, /) -> _Array: ...
    def evaluate(
        self, weights: _Array, data: Data, with_gradient: bool, n_threads: int, /
    ) -> tuple[float, _Array]: ...
    def row_errors(self, weights: _Array, data: Data, n_threads: int, /) -> _Array: ...
    def jacobian(self, weights: _Array, rows: Rows, n_threads: int, /) -> _Array: ...
    def curvature(
        self,
        weights: _Array,
        data: Data,
        exact: bool,
        direction: _Array | None,
        n_threads: int,
        /,
    ) -> _Array: ...
    def output_covariance(
        self, weights: _Array, rows: Rows, directions: _Array, n_outputs: int, n_threads: int, /
    ) -> _Array: ...
    def objective(
        self, data: Data, penalties: _Array, is_validation: bool, n_threads: int, /
    ) -> Objective64: ...

# The float32 classes have the same methods.
Objective32 = Objective64
Engine32 = Engine64
