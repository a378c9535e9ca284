"""A lock between processes. The system drops it when its file is closed, so a crash leaves none behind."""

import sys
from typing import IO


def lock(file: IO[bytes], wait: bool = False) -> bool:
    """False if another process holds it."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:
        pass  # some file systems have no locks
    return True
