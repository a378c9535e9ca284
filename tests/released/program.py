"""A user's program against release 0.1.0. It prints what it finds, one fact a line.

    python tests/released/program.py CHECKOUT PART

PART is games, puzzles or server. PART.txt holds what commit 875f15b printed; later releases may only
add to that. The working folder should be empty.
"""

import inspect
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE, CHECKOUT = Path(__file__).resolve().parent, Path(sys.argv[1]).resolve()
sys.path[:0] = [str(CHECKOUT), str(HERE.parent)]

from click.testing import CliRunner  # noqa: E402
from servers import Reply, proxy_server, toolkit_server, write_tiny_game  # noqa: E402

import arcprio  # noqa: E402
from solvers.commands.cli import cli  # noqa: E402

PUBLISHED_AGENTS = ["random", "heuristic", "reinforce", "fomaml", "mlp", "sac", "ppo"]
LEARNER = """
class Mine:
    def __init__(self, rng, width=1): self.w = rng.random(4)
    def score(self, f): return f @ self.w
    def learn(self, f, reward): self.w += reward * f
"""
PROGRAM = "def transform(grid):\n    return [row[::-1] for row in grid]\n"


def keys(label, value):
    """Every path of keys in a JSON document."""
    if isinstance(value, list):
        for item in value:
            keys(f"{label}[]", item)
    for key, item in value.items() if isinstance(value, dict) else ():
        print(f"{label}.{key}")
        keys(f"{label}.{key}", item)


def run(line, **variables):
    print("$", line)
    if (
        line.startswith(("bench", "solve")) and arcprio.__version__ == "0.1.0"
    ):  # its workers need the real entry script
        command = [sys.executable, CHECKOUT / "arcprio.py", *line.format(**variables).split()]
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        status, output, errors = process.returncode, process.stdout, process.stderr
    else:
        apart = (
            {"mix_stderr": False} if "mix_stderr" in inspect.signature(CliRunner).parameters else {}
        )  # 8.1
        result = CliRunner(**apart).invoke(cli, line.format(**variables).split())
        status, output, errors = result.exit_code, result.stdout, result.stderr
    print(line, "exits with", status)
    print(errors, end="", file=sys.stderr)
    if "--json" in line and output:
        keys(line.split()[0], json.loads(output))


def games():
    for name in PUBLISHED_AGENTS:
        keys("play", arcprio.play("practice-click", arcprio.make_agent(name, seed=1), 1, max_actions=5))
    Path("mine.py").write_text(LEARNER)
    play = "play practice-click --max-actions 60"
    run(f"{play} --agent fomaml --seed 1 --set eta=1 --save-weights w.json --record r.jsonl.gz --json")
    run(f"{play} --agent fomaml --load-weights w.json --disguise --minutes 5")
    run(f"{play} --watch --speed 100")
    run(f"{play} --agent mine.py:Mine --set width=2 --games-dir .")
    run(f"{play} --agent nobody")
    run(f"{play} --seed -1")
    run("replay r.jsonl.gz --html r.html --games-dir . --json")
    run(
        "bench practice-click --agents fomaml,fomaml:eta=1 --baseline fomaml --seeds 2 --set rate=0.1 "
        "--max-actions 60 --minutes 5 --games-dir . --disguise --load-weights w.json --jobs 1 --out b "
        "--record --retry-failed --stall-seconds 100 --json"
    )
    keys("results.json", json.loads(Path("b/results.json").read_text()))
    run(
        "kaggle --agent mine.py:Mine --set width=2 --seed 1 --minutes 5 --max-actions 9 --out k --username me"
    )
    keys("kernel-metadata.json", json.loads(Path("k/kernel-metadata.json").read_text()))
    carried = "AgentSpec, Scout, FrameworkAdapter, toolkit_action, make_agent, play, aggregate"
    status = subprocess.call([sys.executable, "-E", "-c", f"from arcprio import {carried}"], cwd="k")
    print("the one file offers", carried, status == 0)


def puzzles():
    shutil.copytree(HERE / "example", "ex")
    Path("ex/code").mkdir()
    Path("ex/code/mirror.py").write_text(PROGRAM)
    run(
        "aggregate ex --tasks ex/tasks --attempts 2 --submission s.json --save-weights w.json --csv t.csv "
        "--report r.html --failed-by hasty --hard crop --run-programs --program-seconds 60 "
        "--program-memory 1024 --jobs 1 --json"
    )
    keys("submission", json.loads(Path("s.json").read_text()))
    run("aggregate ex --only hasty,careful --weights w.json")
    keys("aggregate", arcprio.aggregate("ex", only=["hasty"]))
    solve = "solve ex/tasks/mirror.json --jobs 1"
    run(
        f"{solve} --method barc --induction search --transduction marc "
        "--seconds 1 --seed 1 --name n --out o --json"
    )
    keys("answers", json.loads(Path("o/n/mirror.json").read_text())[0]["attempt_1"])
    completion = json.dumps({"choices": [{"message": {"content": f"```python\n{PROGRAM}```"}}]}).encode()
    with proxy_server("", lambda _: Reply(200, completion)) as model:
        limits = "--samples 1 --max-tokens 99 --token-budget 999"
        run(
            f"{solve} --method best-of-n --endpoint {{url}} --model m {limits} "
            "--run-programs --show-programs",
            url=model.url,
        )


def server():
    os.environ["ENVIRONMENTS_DIR"] = str(write_tiny_game("games"))
    run("games --games-dir games --json")
    run("play tiny --agent random --max-actions 5 --record r.jsonl")
    with toolkit_server("games") as served:
        for line in (
            "games --url {url} --json",
            "play tiny --agent random --max-actions 5 --url {url} --json",
            "replay r.jsonl --url {url}",
            "bench tiny --agents random --seeds 1 --max-actions 5 --url {url}",
            "compete --agent fomaml --set eta=1 --seed 1 --minutes 5 --max-actions 5 --url {url} --jobs 1 "
            "--wait-seconds 60 --decision-seconds 60 --memory-mb 2000 --competition-mode --json",
        ):
            run(line, url=served.url)


if __name__ == "__main__":
    globals()[sys.argv[2]]()
