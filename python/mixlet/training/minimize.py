"""The SCG solver as a method of `scipy.optimize.minimize`."""

import inspect
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from mixlet import _checks, _core
from mixlet._checks import Array
from mixlet.solvers import SCG

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult

_STATUS = {  # the numbers are those of SciPy's own methods
    "converged": (0, "Optimization terminated successfully."),
    "max_iter": (1, "Maximum number of iterations has been exceeded."),
    "stalled": (2, "No step lowers the function; check the gradient and the scaling."),
    "callback": (99, "`callback` raised `StopIteration`."),
}


def scg(
    fun: Callable[..., float],
    x0: ArrayLike,
    args: tuple[Any, ...] = (),
    jac: Callable[..., ArrayLike] | None = None,
    callback: Callable[..., object] | None = None,
    *,
    maxiter: float | None = None,
    gtol: float | None = None,
    tol: float = 1e-5,
    restart_every: int | None = None,
    disp: bool = False,
    bounds: Any = None,
    constraints: Any = (),
    **unused: Any,
) -> OptimizeResult:
    """Minimise a function by scaled conjugate gradients, with the solver that `train` uses.

    Call it as ``scipy.optimize.minimize(fun, x0, jac=True, method=mx.scg, options={...})``.

    Parameters
    ----------
    fun, args, jac, callback
        As for `scipy.optimize.minimize`. The gradient is required.
    x0 : array_like of shape (d,)
    maxiter : int, optional
        By default, 200 d.
    gtol, tol : float
        Stop when no entry of the gradient is larger. `gtol` takes precedence.
    restart_every : int, optional
        Accepted steps between returns to steepest descent. By default, d, but at least 10.
    disp : bool
        Whether to print the reason for stopping.
    bounds, constraints
        Not supported.

    Returns
    -------
    scipy.optimize.OptimizeResult
        With `x`, `fun`, `jac`, `nit`, `nfev`, `njev`, `success`, `status` and `message`.
    """
    from scipy.optimize import OptimizeResult, OptimizeWarning

    if not callable(jac):
        raise ValueError("scg needs the gradient: give minimize jac=True, or a function")
    if bounds is not None or constraints:
        raise ValueError("scg cannot handle bounds or constraints")
    if ignored := [name for name, value in unused.items() if value is not None]:
        warnings.warn(f"scg does not use {', '.join(ignored)}", OptimizeWarning, stacklevel=3)

    x = _checks.finite(x0, "x0").flatten()
    solver = SCG(
        max(len(x), 10) if restart_every is None else restart_every, tol if gtol is None else gtol
    )
    if isinstance(maxiter, float | int) and maxiter >= 0:  # SciPy's own methods take 1e4 and inf
        maxiter = int(min(maxiter, 2**31 - 1))
    parameters = () if callback is None else inspect.signature(callback).parameters
    n_evaluations = 0

    def evaluate(point: Array) -> tuple[float, float, Array]:
        nonlocal n_evaluations
        n_evaluations += 1
        value = float(np.asarray(fun(point.copy(), *args)).item())
        return value, 0.0, np.array(jac(point, *args), dtype=np.float64)

    def after_iteration(number: int, line: tuple[float, ...]) -> bool:
        assert callback is not None
        try:
            if set(parameters) == {"intermediate_result"}:
                callback(intermediate_result=OptimizeResult(x=x.copy(), fun=line[0], nit=number))
            else:
                callback(x.copy())
        except StopIteration:
            return True
        return False

    reason, history, _ = _core.Objective64(evaluate).minimize(
        solver.core_options(np.zeros(len(x), dtype=bool)),
        x,
        200 * len(x) if maxiter is None else _checks.count(maxiter, "maxiter", low=0),
        callback=None if callback is None else after_iteration,
    )
    status, message = _STATUS[reason]
    if disp:
        print(message)
    value, _, gradient = evaluate(x.copy())
    return OptimizeResult(
        x=x,
        fun=value,
        jac=gradient,
        nit=len(history),
        nfev=n_evaluations,
        njev=n_evaluations,
        success=status == 0,
        status=status,
        message=message,
    )
