"""The cores and the memory that there are to share. Only Linux can say how much memory."""

import gc
import mmap
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ASSUMED_FREE_MEMORY = 8 << 30
MEMORY_CEILINGS = (  # a file, a pattern for the number in it, and that number's unit
    ("/proc/meminfo", r"MemAvailable:\s+(\d+)", 1024),
    ("/proc/self/limits", r"Max address space\s+(\d+)", 1),
    ("/sys/fs/cgroup/memory.max", r"(\d+)", 1),
    ("/sys/fs/cgroup/memory/memory.limit_in_bytes", r"(\d+)", 1),
)


def number_in_system_file(path: str, pattern: str) -> int:
    try:
        found = re.search(pattern, Path(path).read_text())
    except OSError:
        return 0
    return int(found[1]) if found else 0


def free_memory_bytes() -> int:
    """The least of what the machine, the container and `ulimit -v` allow."""
    ceilings = [number_in_system_file(path, pattern) * unit for path, pattern, unit in MEMORY_CEILINGS]
    return min(filter(None, ceilings), default=ASSUMED_FREE_MEMORY)


def resident_bytes(pid: int | None) -> int:
    return number_in_system_file(f"/proc/{pid}/statm", r"\d+ (\d+)") * mmap.PAGESIZE


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes very many small objects, which the garbage collector would scan again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def usable_core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
