"""A progress bar on standard error, shown only on a terminal and only where tqdm is installed."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress


@contextmanager
def progress_bar(total: int | None, unit: str) -> Iterator[Callable[[str], None]]:
    """Yields `advance(note)`, which counts one unit and shows the note beside the bar."""
    bar = None
    if sys.stderr.isatty():
        with suppress(ImportError):
            from tqdm import tqdm

            bar = tqdm(total=total, unit=unit, leave=False)

    def advance(note: str) -> None:
        if bar is not None:
            bar.set_postfix_str(note, refresh=False)
            bar.update()

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()


def without_progress(total: int, unit: str) -> AbstractContextManager[Callable[[str], None]]:
    return nullcontext(lambda note: None)
