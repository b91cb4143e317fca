"""Timing that is fair on a noisy machine."""

import time
from collections.abc import Callable, Mapping, Sequence


def best_times(
    calls: Mapping[str, Callable[[], object]], seconds: float = 0.6, rounds: int = 3
) -> dict[str, float]:
    """Return each call's best time. They take turns, so that a slow spell hits all alike."""
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(0.15)  # the last library's threads stop spinning
            deadline = time.perf_counter() + seconds / rounds
            end = 0.0
            while end < deadline:
                start = time.perf_counter()
                call()
                end = time.perf_counter()
                best[name] = min(best[name], end - start)
    return best


def fastest(ways: Sequence[Callable[[], object]]) -> Callable[[], object]:
    """Return the fastest of several ways to do one thing."""
    if len(ways) == 1:
        return ways[0]
    times = best_times({str(i): way for i, way in enumerate(ways)}, seconds=0.1, rounds=1)
    return ways[int(min(times, key=times.__getitem__))]


def duration(seconds: float) -> str:
    for limit, unit, factor in (1e-3, "µs", 1e6), (1.0, "ms", 1e3):
        if seconds < limit * 0.9995:
            return f"{seconds * factor:.3g} {unit}"
    return f"{seconds:.3g} s"


class Table:
    """Prints a Markdown table of times, with mixlet's lead over the fastest peer."""

    def __init__(self, heading: str) -> None:
        self.heading = heading
        self.leads: list[float] = []

    def add(self, case: str, times: Mapping[str, float], flops: float = 0) -> None:
        if not self.leads:
            columns = [*times, "Lead", *["GFLOP/s: peer, mixlet"] * bool(flops)]
            print(f"\n| {self.heading} | {' | '.join(columns)} |")
            print("|---" + "|--:" * len(columns) + "|")
        peers = [seconds for name, seconds in times.items() if not name.startswith("mixlet")]
        self.leads.append(min(peers) / times["mixlet"])
        cells = [*map(duration, times.values()), f"{self.leads[-1]:.1f}x"]
        if flops:
            cells.append(f"{flops / min(peers) / 1e9:.0f}, {flops / times['mixlet'] / 1e9:.0f}")
        print(f"| {case} | {' | '.join(cells)} |", flush=True)
