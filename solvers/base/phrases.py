"""Counts and lists of names, as messages and reports word them."""

LONGEST_NAME = 120


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * (number != 1)


def some_names(names: list[str], most: int = 4) -> str:
    shown = ", ".join(
        name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 3] + "..." for name in names[:most]
    )
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
