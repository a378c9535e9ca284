"""The study's table on training: do priorities learned on some games help on others?

    python tests/benchmarks/transfer.py PUBLIC DEVELOPMENT VALIDATION [--out DIR] [--jobs N]

The arguments are folders of games. The same command resumes. Only totals are printed.
The last two hold community games (MIT) from github.com/theredbluepill/arc-interactive, commit b6cbf21.

DEVELOPMENT: bn01 bn02 bn03 bn04 cs01 cw01 df01 df04 eg01 ih01 ll01 ll04 lo01 lo02 lo03 lo04 lo05 mm01 mm02
mm03 mm04 mm05 pd01 pd04 pj04 pt01 pt02 pt03 pt04 pt05 qr01 qr04 rr01 rs04 sf04

VALIDATION: ab01 cr01 ct01 cx01 cz01 dm01 dm04 ff01 ff02 ff03 ff04 fl01 fl04 lw01 lw02 lw03 lw04 ml01 ml02
ml03 ml04 ms02 ms03 ms04 ng01 ng04 pu01 pu04 rn01 rp01 rp02 rp03 rp04 sp01 sp04 tb01 tb02 tb03 tc04 wl01
zm01 zm04
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent.parent))

from arcprio import CLICK  # noqa: E402
from solvers.games.sources import GameSource  # noqa: E402
from solvers.reports.bench_text import format_interval  # noqa: E402
from solvers.runs.loop import RunResult  # noqa: E402
from solvers.runs.summary import summarise_runs  # noqa: E402

LEARNERS = ["reinforce", "fomaml", "mlp", "sac", "ppo", f"{HERE}/ablations.py:MlpOddsBands"]
SEEDS, ACTIONS = 3, 500


def taking_clicks(folder, names=()):
    return [
        game for game in GameSource(folder).select(names) if CLICK in game.open().start().available_actions
    ]


def arcprio(options, *arguments):
    command = [sys.executable, HERE.parent.parent / "arcprio.py", *arguments, "--json"]
    command += ["--jobs", options.jobs] if options.jobs else []
    return json.loads(subprocess.check_output(list(map(str, command))))


def train(options):
    """Each learner's name with its trained weights."""
    links, trained = options.out / "training-games", {}
    links.mkdir(parents=True, exist_ok=True)
    for game in taking_clicks(options.development) + taking_clicks(options.public, ["tuning"]):
        if not (links / game.game_id).exists():
            (links / game.game_id).symlink_to(game.folder)
    for learner in LEARNERS:
        weights = options.out / f"{learner.rpartition(':')[2]}.json"
        if not weights.exists():
            draft = weights.with_suffix(".draft")
            arcprio(options, "train", "--games-dir", links, "--agent", learner, "--out", draft)
            draft.rename(weights)
        trained[learner] = f"{learner}:weights={weights}"
    return trained


def describe_gap(summary, agent):
    gap = (summary[agent]["versus"] or {}).get("levels")
    return f"{gap['mean']:+.1f}, {gap['verdict']} (p {gap['p_adjusted']:.3f})" if gap else "-"


def evaluate(options, trained, name, folder, games):
    agents = ["heuristic", *(agent for pair in trained.items() for agent in pair)]
    arguments = ["--agents", ",".join(agents), "--seeds", SEEDS, "--max-actions", ACTIONS]
    ids = [game.game_id for game in games]
    document = arcprio(options, "bench", *ids, "--games-dir", folder, *arguments, "--out", options.out / name)
    results, summary = [RunResult(**run) for run in document["runs"]], document["summary"]
    print(f"\n{name}: {len(ids)} games, {summary['heuristic']['level_count']} levels")
    for agent, entry in summary.items():
        levels = entry["levels"]
        line = f"{agent}: {levels['mean']:.1f} ({format_interval(levels['interval'], 'levels')})"
        line += f"; {entry['failed']} failed; against heuristic {describe_gap(summary, agent)}"
        for untrained in (learner for learner in trained if trained[learner] == agent):
            pair = summarise_runs([run for run in results if run.agent in (agent, untrained)], untrained)
            line += f"; against untrained {describe_gap(pair, agent)}"
        print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("public", "development", "validation"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--out", type=Path, default=Path("out/transfer"))
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    trained = train(options)
    evaluate(options, trained, "validation", options.validation, taking_clicks(options.validation))
    evaluate(options, trained, "held-out", options.public, GameSource(options.public).select(["held-out"]))


if __name__ == "__main__":
    main()
