"""How every benchmark times a piece of work."""
import time
from typing import Callable


def best(work: Callable[[], object], most_runs: int, most_seconds: float) -> float:
    """Slow work is repeated less, but three times: its first run also pays for memory that is new to it."""
    times: list[float] = []
    while len(times) < most_runs and (len(times) < 3 or sum(times) < most_seconds):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
