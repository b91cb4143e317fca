from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Rows: TypeAlias = _Array | View
_Data: TypeAlias = tuple[_Rows, _Rows, _Rows | None]  # inputs, targets, sample weights
_Solver: TypeAlias = ScgOptions | SgdOptions | AdamOptions

_Fitted: TypeAlias = tuple[Engine64, _Array]  # with packed weights
_Leverage: TypeAlias = tuple[_Fitted, int, _Array]  # with the first scale's place, and ceilings
_Member: TypeAlias = tuple[_Rows, _Fitted, float, _Leverage | None]  # the float is its weight

def describe_build() -> dict[str, str]: ...
def default_thread_count() -> int: ...
def posterior_root(matrix: _Array, penalties: _Array, /) -> _Array: ...
def average(members: Sequence[_Member], n_threads: int | None, /) -> _Array: ...
def join(
    members: Sequence[_Member], factors: _Array, shifts: _Array, n_threads: int | None, /
) -> _Array: ...
def factors_from_couplings(
    scales: _Array, couplings: _Array, n_threads: int | None, /
) -> _Array: ...
def marginal_scales(factors: _Array, n_threads: int | None, /) -> _Array: ...
def reorder_factors(factors: _Array, order: Sequence[int], n_threads: int | None, /) -> _Array: ...
def conditional_offsets(factors: _Array, given: _Array, n_threads: int | None, /) -> _Array: ...

class Batch:
    def __init__(
        self,
        weights: _Array,
        means: _Array,
        scales: _Array,
        dof: _Array | None,
        factors: _Array | None,
        families: Sequence[tuple[int, bool, float, float]],
        n_threads: int | None,
        /,
    ) -> None: ...
    def answer(self, query: str, values: _Array, upper_values: _Array, /) -> _Array: ...
    def density(self, points: _Array, as_log: bool, /) -> _Array: ...
    def log_likelihood(self, lower: _Array, upper: _Array, /) -> _Array: ...
    def total_density(self, points: _Array, row_weights: _Array, /) -> _Array: ...
    def moments(self, as_matrix: bool, /) -> tuple[_Array, _Array]: ...
    def sample(self, size: int, seed: int, /) -> _Array: ...
    def modes(self, min_prominence: float, max_modes: int, /) -> _Array: ...
    def highest_density_region(self, coverage: _Array, /) -> _Array: ...

class View:
    def __init__(
        self,
        array: _Array,
        indices: _Array | None,
        features: _Array,
        /,
    ) -> None: ...

class Batching:
    def __init__(
        self, batch_size: int, seed: int, mean_sample_weight: float, is_shared: bool, /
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
        /,
    ) -> None: ...

class Objective64:
    def __init__(self, function: Callable[[_Array], tuple[float, float, _Array]], /) -> None: ...
    def minimize(
        self,
        solver: _Solver,
        weights: _Array,
        max_iter: int,
        validation: Objective64 | None = None,
        patience: int = 0,
        callback: Callable[[int, tuple[float, float, float, float]], bool] | None = None,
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
    ) -> tuple[list[tuple[int, list[int], _Array, _Array]], list[int]]: ...
    def pack(self, weights: _Array, /) -> _Array: ...
    def forward(
        self, packed: _Array, rows: _Rows, activate: bool, n_threads: int | None, /
    ) -> _Array: ...
    def evaluate(
        self, weights: _Array, data: _Data, with_gradient: bool, n_threads: int | None, /
    ) -> tuple[float, _Array]: ...
    def row_errors(self, weights: _Array, data: _Data, n_threads: int | None, /) -> _Array: ...
    def jacobian(self, weights: _Array, rows: _Rows, n_threads: int | None, /) -> _Array: ...
    def curvature(
        self,
        weights: _Array,
        data: _Data,
        exact: bool,
        direction: _Array | None,
        n_threads: int | None,
        /,
    ) -> _Array: ...
    def output_covariance(
        self, weights: _Array, rows: _Rows, directions: _Array, n_threads: int | None, /
    ) -> _Array: ...
    def objective(
        self, data: _Data, penalties: _Array, is_validation: bool, n_threads: int | None, /
    ) -> Objective64: ...

# The float32 classes have the same methods.
Objective32 = Objective64
Engine32 = Engine64
