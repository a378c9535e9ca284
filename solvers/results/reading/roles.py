"""Gives each column of a table its role, by its heading and its cells. It never guesses a verdict."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from arcprio import ArcprioError
from solvers.base.phrases import some_names
from solvers.results.reading.cells import is_figure, parse_verdict_cell
from solvers.results.reading.grid_cells import holds_grids

# Each is matched against a whole heading, in lower case and without blanks, `_` and `-`.
HEADINGS = {
    "puzzle": r"(arc)?(task|puzzle|problem|challenge)s?(id|name|hash|key)?|id|outputid|testcase(name|id)?",
    "test": r"(test|pair|testinput|testpair)(index|idx|number|num|no|id)|test",
    "method": r"(method|approach|solver|model|system|strategy)(name|id)?",
    "attempt": r"(attempt|sample|guess)(index|idx|number|num|no|id)?",
    "seconds": r"(total|wall|solve|elapsed)?(time|seconds|secs?|duration|elapsed|runtime)"
    r"\(?(s|secs?|seconds)?\)?",
    "cost": r"(total)?cost(usd|\(.*\))?",
    "status": r"status",
    "grid": r"(testoutput|predicted|output)?grid|predictions?|pred|predicted(output|answer)?(grid)?"
    r"|attempt\d+",
    # These may hold the true output, or a model's prose, so a verdict beside them is believed instead.
    "reply": r"(model|llm|raw|generated)?(output|answer|result|response|reply|completion)s?|attempts",
    "perhaps the truth": r"(output|answer)s?",
    "verdict": r"(is|test)?(solved|correct|passed)|exact(match)?|verdict",
    "score": r"score|result",
    "outcome": r"success|status",  # perhaps only of the run or the request
}
ROLE_OF_HEADING = {role: re.compile(pattern) for role, pattern in HEADINGS.items()}

# Columns that are about the other columns or about the puzzle. They stand in tables of methods too.
ABOUT_THE_TABLE = re.compile(
    r"max|union|any|total|sum|count|mean|average|avg|selected|#|no\.?|index|(unnamed:|column) \d+"
    r"|(n|num|number)[ _].*|(.*[ _])?(time|seconds|secs?|duration|elapsed|runtime|cost|tokens|confidence"
    r"|attempts|tests|difficulty)([ _]s|[ _]?\(.*\))?"
)
# Words for settings and measures, which mark a solver's log. Their cells may be 0 and 1 all the same.
OF_A_LOG = re.compile(
    r"(?<![a-z])(temp|temperature|seed|top.?[pk\d]|acc|accuracy|match|matches|shape|size|valid|train|training|fit"
    r"|fits|pixel|pixels|cell|cells|loss|similarity|iou|prob|error|errors|timeout|parsed|compiled|verified"
    r"|is|has|ok|flag|used|found|prompt|depth|steps|iterations?|retries|rate|ratio"
    r"|attempt|pass|try|guess|cached|truncated|finished|completed|skipped)(?![a-z])"
)
SHARES_OF_TEST_INPUTS = {0.0, 0.25, 0.33, 0.5, 0.67, 0.75, 1.0}  # of the up to four that ARC's puzzles have


def plain_heading(heading: str) -> str:
    return re.sub(r"[\s_.-]+", "", heading[:60]).lower()


def has_role(heading: str, role: str) -> bool:
    return bool(ROLE_OF_HEADING[role].fullmatch(plain_heading(heading)))


@dataclass
class Roles:
    """Each is a column's heading."""

    test: str | None = None
    method: str | None = None
    attempt: str | None = None
    seconds: str | None = None
    cost: str | None = None
    status: str | None = None
    grids: list[str] = field(default_factory=list)  # one, or one for each attempt
    verdict: str | None = None  # of the file's own method, or of the one that `method` names
    method_verdicts: list[str] = field(default_factory=list)  # in a table of methods: each is one


def holds_verdicts(cells: Sequence[str]) -> bool:
    return 2 * sum(parse_verdict_cell(cell) is not None for cell in cells) >= len(cells) > 0


def names_methods(cells: Mapping[int, str], puzzles: Sequence[str]) -> bool:
    """False for verdicts under a heading such as `model`, and for one solver's note of which part answered.

    Such a note has one name for a puzzle at most, and none where no part answered.
    """
    pairs = {(puzzle, cells.get(row)) for row, puzzle in enumerate(puzzles)}
    has_one_name_each = len(pairs) == len(set(puzzles))
    is_a_note = has_one_name_each and len(cells) < len(puzzles)
    return not (is_a_note or holds_verdicts(list(cells.values())))


def assign_roles(
    columns: Mapping[str, Mapping[int, str]], puzzles: Sequence[str], file: Path, wanted: Collection[str]
) -> Roles:
    """`puzzles` has each row's id, and `columns` its other filled cells. `wanted` comes from `--only`."""
    free = [name for name in columns if name not in wanted]

    def first(role: str) -> str | None:
        return next((name for name in free if has_role(name, role) and columns[name]), None)

    roles = Roles(
        first("test"), first("method"), first("attempt"), first("seconds"), first("cost"), first("status")
    )
    if roles.method and not names_methods(columns[roles.method], puzzles):
        roles.method = None
    if (
        roles.test
        and plain_heading(roles.test) == "test"
        and not all(map(str.isdigit, columns[roles.test].values()))
    ):
        roles.test = None
    taken = {roles.test, roles.method, roles.attempt, roles.seconds, roles.cost}
    like_verdicts = [name for name in columns if holds_verdicts(list(columns[name].values()))]
    judged = [name for name in like_verdicts if name not in taken]
    texts = [name for name in columns if name not in taken and name not in judged]
    grids = [name for name in texts if name in wanted] or [name for name in texts if has_role(name, "grid")]
    replies = [
        name for name in texts if has_role(name, "reply") and not all(map(is_figure, columns[name].values()))
    ]
    if grids or any(holds_grids(columns[name].values()) for name in replies):
        # Answers can be checked, so beside them a column must say that it is the verdict.
        judged = [
            name for name in judged if name in wanted or has_role(name, "verdict") or has_role(name, "score")
        ]
    choose_verdicts(roles, judged, columns, file, wanted)
    roles.grids = grids if grids or roles.verdict or roles.method_verdicts else replies
    if len(roles.grids) > 1 and not all(attempt_number(name) is not None for name in roles.grids):
        raise doubt(file, "hold the answer", roles.grids)
    if any(has_role(name, "perhaps the truth") and name not in wanted for name in roles.grids):
        rivals = [name for name in texts if name in roles.grids or holds_grids(columns[name].values())]
        if len(rivals) > 1:
            raise doubt(file, "hold the answer", rivals)
    if not (roles.grids or roles.verdict or roles.method_verdicts) and like_verdicts:
        raise doubt(file, "be the verdict", like_verdicts)
    return roles


def attempt_number(heading: str) -> int | None:
    numbered = re.fullmatch(r"attempt(\d{1,3})", plain_heading(heading))
    return int(numbered[1]) if numbered else None


def choose_verdicts(
    roles: Roles,
    judged: list[str],
    columns: Mapping[str, Mapping[int, str]],
    file: Path,
    wanted: Collection[str],
) -> None:
    """`judged` are the columns whose cells could be verdicts."""
    if chosen := [name for name in judged if name in wanted]:
        if roles.method and len(chosen) == 1:
            roles.verdict = chosen[0]
        else:
            roles.method_verdicts = chosen
        return
    if any(name in wanted for name in columns):  # `--only` has chosen a column of answers
        return
    candidates = [name for name in judged if not ABOUT_THE_TABLE.fullmatch(name.lower())]
    named = [name for name in candidates if has_role(name, "verdict")]
    others = [name for name in candidates if name not in named]
    if len(named) > 1 and any(right_rows(columns[name]) != right_rows(columns[named[0]]) for name in named):
        raise doubt(file, "be the verdict", candidates)
    is_of_methods = is_table_of_methods(roles, others, columns)
    if named:
        union = set().union(*(right_rows(columns[name]) for name in others))
        if is_of_methods and len(others) > 1 and right_rows(columns[named[0]]) == union:
            roles.method_verdicts = others  # and `solved` only sums them up
        else:
            roles.verdict = named[0]
    elif len(others) == 1 and (roles.method or speaks_of_one_method(others[0])):
        if OF_A_LOG.search(spaced(others[0])):
            raise doubt(file, "be the verdict", others)
        roles.verdict = others[0]
    elif is_of_methods and not any(map(speaks_of_one_method, others)):
        roles.method_verdicts = others
    elif others and not any(has_role(name, "grid") for name in columns):
        raise doubt(file, "be the verdict", others)


def speaks_of_one_method(heading: str) -> bool:
    """Such as `score` or `success`: no method's name, and the verdict only where nothing else could be."""
    return has_role(heading, "score") or has_role(heading, "outcome")


def spaced(heading: str) -> str:
    """`cell accuracy` for `cellAccuracy`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()


def right_rows(cells: Mapping[int, str]) -> set[int]:
    return {
        row for row, cell in cells.items() if (verdict := parse_verdict_cell(cell)) and verdict.share == 1
    }


def is_table_of_methods(
    roles: Roles, candidates: list[str], columns: Mapping[str, Mapping[int, str]]
) -> bool:
    """Plainly: nothing in it belongs to one method's log, and each cell is a share of test inputs."""
    if roles.method or any(OF_A_LOG.search(spaced(name)) for name in candidates):
        return False
    is_a_log = roles.attempt or roles.seconds or roles.cost or roles.status
    if len(candidates) > 1 and (
        is_a_log or any(has_role(name, "reply") or OF_A_LOG.search(spaced(name)) for name in columns)
    ):
        return False
    verdicts = (parse_verdict_cell(cell) for name in candidates for cell in set(columns[name].values()))
    return all(round(verdict.share, 2) in SHARES_OF_TEST_INPUTS for verdict in verdicts if verdict)


def doubt(file: Path, what: str, names: list[str]) -> ArcprioError:
    return ArcprioError(
        f"{file}: cannot tell which column would {what}: {some_names(names, 20)}; --only chooses"
    )
