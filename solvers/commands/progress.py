"""A progress bar on standard error, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext


@contextmanager
def progress_bar(total: int | None, unit: str) -> Iterator[Callable[[str], None]]:
    """Yields `advance(note)`, which counts one unit and shows the note beside the bar."""
    if not sys.stderr.isatty():  # as in a notebook on Kaggle, which may lack tqdm
        yield lambda note: None
        return
    from tqdm import tqdm

    def advance(note: str) -> None:
        bar.set_postfix_str(note, refresh=False)
        bar.update()

    with tqdm(total=total, unit=unit, leave=False) as bar:
        yield advance


def without_progress(total: int | None, unit: str) -> AbstractContextManager[Callable[[str], None]]:
    return nullcontext(lambda note: None)
