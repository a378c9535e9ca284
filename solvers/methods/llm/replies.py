"""Finding the grid or the program in what a model wrote."""

import ast
import re
import textwrap
import warnings

from arcprio import Array
from solvers.puzzles.grids import grid_from_rows

TAIL_LIMIT = 100_000  # characters searched; the answer comes last
BRACKETED_GRID = re.compile(r"\[\s*(?:\[[\d\s,]{1,400}\][\s,]*){1,100}\]")
DIGIT_ROW = re.compile(r"[\s|]*\d(?:[ \t,|]*\d)*[\s,|]*|\s*\[[\d\s,]+\],?\s*")
ENTRY_POINT = re.compile(r"^[ \t]*def (transform|solve|main)\(", re.MULTILINE)


def without_reasoning(text: str) -> str:
    """Drafts inside <think> tags are not answers; some servers leave out the opening tag."""
    after = re.split(r"</think(?:ing)?>", text)[-1]
    return re.split(r"<think(?:ing)?>", after)[0][-TAIL_LIMIT:].replace("\r\n", "\n")


def finished_part(text: str, cut_off: bool) -> str:
    """Of a reply that was cut off, only closed code fences can be trusted to be whole."""
    text = without_reasoning(text)
    return "".join(f"```{block}```\n" for block in text.split("```")[1:-1:2]) if cut_off else text


def grid_in_reply(text: str, cut_off: bool = False) -> Array | None:
    """The last grid, by preference in a code fence. If it is malformed, an earlier one does not stand in."""
    text = finished_part(text, cut_off)
    for part in [*reversed(text.split("```")[1::2]), text]:
        if (rows := last_written_rows(part)) is not None:
            return grid_from_rows([[int(cell[:2]) for cell in row] for row in rows])
    return None


def last_written_rows(text: str) -> list[list[str]] | None:
    """The numbers in the last nested list or the last run of lines of digits, whichever comes later."""
    lists = list(BRACKETED_GRID.finditer(text))
    rows: list[list[str]] = []
    for line in reversed(text[lists[-1].end() if lists else 0 :].split("\n")):
        label, _, numbers = line.rpartition(":")
        is_row = len(numbers) < 200 and DIGIT_ROW.fullmatch(numbers)
        if is_row and (rows or not label):
            rows.insert(0, re.findall(r"\d+", numbers))
        if rows and (label or not is_row):
            break
    if rows:
        return [list(row[0]) for row in rows] if all(len(row) == 1 for row in rows) else rows
    return [re.findall(r"\d+", row) for row in re.findall(r"\[([\d\s,]+)\]", lists[-1][0])] if lists else None


def program_in_reply(text: str, cut_off: bool = False) -> str | None:
    """The last code block that defines the function; or, with no fences, the code among the prose."""
    text = finished_part(text, cut_off)
    blocks = [textwrap.dedent(block).strip("\n") for block in re.split(r"```[\w+-]*[ \t]*", text)]
    for block in reversed(blocks):
        if ENTRY_POINT.search(block):
            return code_among_prose(block)
    for block in reversed(blocks):  # models often choose a name of their own
        if names := re.findall(r"^def (\w+)\([^,()]+\)", block, re.MULTILINE):
            return f"{code_among_prose(block)}\n\ntransform = {names[-1]}"
    return None


def code_among_prose(block: str) -> str:
    """Code that does not parse is returned too, so that the verifier can tell the model what is wrong."""
    lines = block.split("\n")
    starts = [n for n, line in enumerate(lines) if re.match(r"(def|class|import) \w|from \S+ import ", line)]
    entry = max(n for n, line in enumerate(lines) if re.match(r"[ \t]*def ", line))
    ends = [n for n in range(entry + 1, len(lines)) if lines[n][:1].strip()][:20]
    for start in dict.fromkeys([0, *starts[:1]]):
        for end in [len(lines), *reversed(ends)]:
            if parses_as_python(code := "\n".join(lines[start:end]).rstrip()):
                return code
    return block


def parses_as_python(code: str) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            ast.parse(code)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
    return True
