"""How many threads a call uses."""

import os
import sys
from functools import cache

from mixlet import _checks


def count(n_threads: int | None) -> int:
    """Return the number for `n_threads`: by default or at -1 every core, at -2 all but one."""
    if n_threads is None:
        return min(os.process_cpu_count() or 1, _limit())
    if (n_threads := _checks.count(n_threads, "n_threads", -1024, 1024)) == 0:
        raise ValueError("n_threads must not be 0; -1 means every core")
    return n_threads if n_threads > 0 else max(1, count(None) + 1 + n_threads)


@cache
def _limit() -> int:
    """Return the least of the container's CPU quota and OMP_NUM_THREADS."""
    from joblib import cpu_count

    setting = _users_environment().get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(min(cpu_count(), (setting.isdecimal() and int(setting)) or sys.maxsize))


def _users_environment() -> dict[str, str]:
    """Return the environment, or the first one if Dask has left its workers' settings in it."""
    if "distributed" in sys.modules:
        import dask
        import psutil

        for_workers = dask.config.get("distributed.nanny.pre-spawn-environ")
        if all(os.environ.get(name) == str(value) for name, value in for_workers.items()):
            return dict(psutil.Process().environ())
    return dict(os.environ)
