"""What `llm` sends over winning runs that are played in batches of ten, and whether its view is true.

    ENVIRONMENTS_DIR=environment_files PLAYTHROUGHS_DIR=runs python tests/benchmarks/measure_llm.py [CHECKOUT]

With a CHECKOUT, that version of arcprio plays, and only what it sends is measured.
"""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from puzzle_support import chat_server  # noqa: E402
from view_checks import false_claims  # noqa: E402

from solvers.games.sources import GameSource  # noqa: E402
from solvers.players.replies import action_text  # noqa: E402
from solvers.runs.recording import read_actions  # noqa: E402

BATCH = 10


def text_of(message):
    return message["content"] if isinstance(message["content"], str) else message["content"][0]["text"]


def requests_for(played, checkout):
    """A batch may stop early, so each reply goes on from the last action that the model was told of."""

    def model(request):
        numbers = re.findall(r"^(?:\d+-)?(\d+)\. ", text_of(request["messages"][-1]), re.M)
        done = int(numbers[-1]) if numbers else 0
        return "/act " + " ".join(map(action_text, played.actions[done : done + BATCH]))

    with chat_server(model) as (url, seen):
        options = ["--agent=llm", "--endpoint", url, "--model=m", f"--max-actions={len(played.actions)}"]
        options += ["--games-dir", os.environ["ENVIRONMENTS_DIR"]]
        command = [sys.executable, Path(checkout, "arcprio.py"), "play", played.game_id, *options]
        subprocess.run(command, check=True, capture_output=True)
    return [request["messages"] for request in seen]


def main():
    totals = Counter()
    for path in sorted(Path(os.environ["PLAYTHROUGHS_DIR"]).glob("*.json")):
        played = read_actions(path)
        requests = requests_for(played, sys.argv[1] if sys.argv[1:] else ROOT)
        totals.update(actions=len(played.actions), later_requests=len(requests) - 1)
        for earlier, now in zip([[], *requests], requests):
            shared = next((n for n, (a, b) in enumerate(zip(earlier, now)) if a != b), len(earlier))
            totals["extending"] += bool(earlier) and shared == len(earlier)
            totals["sent"] += sum(len(text_of(message)) for message in now)
            totals["new"] += sum(len(text_of(message)) for message in now[shared:])
        if not sys.argv[1:]:
            game = GameSource().find(played.game_id).open()
            first = game.start()
            false, made = false_claims(first, [(action, game.step(action)) for action in played.actions])
            totals.update(made, false=len(false))
            for claim in false[:3]:
                print(f"false in {path.stem}: {claim}")
    print(f"requests that extend the one before: {totals['extending']} of {totals['later_requests']}")
    print(
        f"characters for each of {totals['actions']} actions: {totals['sent'] // totals['actions']} sent,",
        end=" ",
    )
    print(f"{totals['new'] // totals['actions']} that no cache could hold")
    if not sys.argv[1:]:
        print(*(f"{name}: {totals[name]};" for name in ("no change", "move", "budget", "false")))


if __name__ == "__main__":
    main()
