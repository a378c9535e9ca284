"""What each method gets right: by its grids where the truth is known, else by its stored verdicts."""

from dataclasses import dataclass, field

from solvers.puzzles.grids import GridKey
from solvers.results.attempts import MethodResults, TestInputId

VERDICT_TOLERANCE = 0.01  # a stored third may read 0.33


@dataclass
class Standing:
    shares: dict[str, float] = field(default_factory=dict)  # puzzle -> share of its test inputs right
    right_inputs: set[TestInputId] = field(default_factory=set)
    solved_first_attempt: int | None = None  # unknown from verdicts
    by_verdict: int = 0  # puzzles on which the stored verdict was taken on trust
    disagreements: list[str] = field(default_factory=list)  # puzzles whose stored verdict the grids refute

    @property
    def solved(self) -> set[str]:
        return {puzzle_id for puzzle_id, share in self.shares.items() if share == 1}


def judge_method(
    method: MethodResults, truths: dict[str, list[GridKey]], input_counts: dict[str, int], attempts: int
) -> Standing | None:
    """None where neither truths nor verdicts say anything about the method."""
    standing, solved_first = Standing(), 0
    for puzzle_id, count in input_counts.items():
        stored = method.verdicts.get(puzzle_id)
        if method.attempts and puzzle_id in truths:
            slots, truth = method.attempts.get(puzzle_id, {}), truths[puzzle_id]
            hits = {(index, number) for (index, number), each in slots.items() if each.grid == truth[index]}
            right = {index for index, number in hits if number < attempts}
            solved_first += all((index, 0) in hits for index in range(count))
            standing.right_inputs.update((puzzle_id, index) for index in right)
            if puzzle_id in method.attempts:
                standing.shares[puzzle_id] = len(right) / count
            if stored is not None and abs(stored - len(right) / count) > VERDICT_TOLERANCE:
                standing.disagreements.append(puzzle_id)
        elif stored is not None:
            standing.shares[puzzle_id] = stored
            standing.by_verdict += 1
            standing.right_inputs.update((puzzle_id, index) for index in range(count) if stored == 1)
    standing.solved_first_attempt = None if standing.by_verdict else solved_first
    return standing if standing.shares else None
