"""Finding the grid or the program in what a model wrote."""

import ast
import re
import textwrap
import warnings

from arcprio import Array
from solvers.results.grids import grid_from_rows

REPLY_TAIL_LIMIT = 100_000  # characters searched; the answer comes last
BRACKETED_GRID = re.compile(r"\[\s*(?:\[[\d\s,]{1,400}\][\s,]*){1,100}\]")
DIGIT_ROW = re.compile(r"[\s\[|]*\d(?:[ \t,|]*\d)*[\s\],|]*")
PROGRAM_ENTRY = re.compile(r"^[ \t]*def (transform|solve|main)\(", re.MULTILINE)


def without_reasoning(text: str) -> str:
    """Drafts inside <think> tags are not answers; some servers leave out the opening tag."""
    after = re.split(r"</think(?:ing)?>", text)[-1]
    return re.split(r"<think(?:ing)?>", after)[0][-REPLY_TAIL_LIMIT:].replace("\r\n", "\n")


def finished_part(text: str, cut_off: bool) -> str:
    """Of a reply that was cut off, only closed code fences can be trusted to be whole."""
    text = without_reasoning(text)
    return "\n```\n".join(text.split("```")[1:-1:2]) if cut_off else text


def grid_in_reply(text: str, cut_off: bool = False) -> Array | None:
    """The last grid, as nested lists or as rows of digits. If that is malformed, earlier ones do not stand in."""
    text = finished_part(text, cut_off)
    found = [
        (match.end(), re.findall(r"\[([\d\s,]+)\]", match[0])) for match in BRACKETED_GRID.finditer(text)
    ]
    position, rows = 0, list[str]()
    for line in [*text.split("\n"), ""]:
        if len(line) < 200 and DIGIT_ROW.fullmatch(line):
            rows.append(line)
        elif rows:
            if not any(
                position - sum(len(row) + 1 for row in rows) < end <= position + 5 for end, _ in found
            ):
                found.append((position, rows))
            rows = []
        position += len(line) + 1
    if not found:
        return None
    cells = [re.findall(r"\d+", row) for row in max(found, key=lambda entry: entry[0])[1]]
    if all(len(row) == 1 for row in cells) and not BRACKETED_GRID.search(text):
        cells = [list(row[0]) for row in cells]  # digits with nothing between them
    return grid_from_rows([[int(cell[:2]) for cell in row] for row in cells])


def program_in_reply(text: str, cut_off: bool = False) -> str | None:
    """The last code block that defines the function; or, with no fences, the code among the prose."""
    text = finished_part(text, cut_off)
    for block in reversed(re.split(r"```[\w+-]*[ \t]*", text)):
        if PROGRAM_ENTRY.search(block):
            return code_among_prose(textwrap.dedent(block).strip("\n"))
    return None


def code_among_prose(block: str) -> str:
    """Code that does not parse is returned too, so that the verifier can tell the model what is wrong."""
    lines = block.split("\n")
    starts = [n for n, line in enumerate(lines) if re.match(r"(def|class|import) \w|from \S+ import ", line)]
    entry = max(n for n, line in enumerate(lines) if PROGRAM_ENTRY.match(line))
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
