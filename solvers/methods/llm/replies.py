"""Finds the program in what a model wrote."""

import ast
import re
import textwrap
import warnings

from solvers.puzzles.written_grids import finished_part

ENTRY_POINT = re.compile(r"^[ \t]*def (transform|solve|main)\(", re.MULTILINE)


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
