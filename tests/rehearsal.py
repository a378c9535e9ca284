"""Runs the generated notebook with Jupyter, against the toolkit's server in competition mode on loopback.

python tests/rehearsal.py GAMES_DIR --minutes 10 --max-actions 1000 --fault-rate 0.05
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from servers import proxy_server, random_faults, toolkit_server
from support import run_cli

from solvers.games.game import game_score

JUPYTER_EXECUTE = "from nbclient.cli import main; main()"
STALL_SECONDS = 12  # longer than the client waits


def start_notebook(notebook, environment, python=sys.executable, memory_gb=None):
    """Jupyter's own runner, in the notebook's folder. The outputs are saved into the notebook."""
    cap = (
        f"import resource; resource.setrlimit(resource.RLIMIT_AS, [{memory_gb} << 30] * 2); "
        if memory_gb
        else ""
    )
    private = dict.fromkeys(("IPYTHONDIR", "JUPYTER_DATA_DIR"), str(notebook.parent / ".jupyter"))
    return subprocess.Popen(
        [python, "-c", cap + JUPYTER_EXECUTE, "--inplace", notebook.name],
        cwd=notebook.parent,
        env={**os.environ, "PYTHONPATH": "", "KAGGLE_IS_COMPETITION_RERUN": "", **private, **environment},
    )


def notebook_log(notebook):
    cells = json.loads(notebook.read_text("utf-8"))["cells"]
    return "".join("".join(output.get("text", "")) for cell in cells for output in cell.get("outputs", []))


def recomputed_score(runs, games_dir):
    """From our own action counts and the games' metadata alone."""
    games = [json.loads(path.read_text()) for path in Path(games_dir).rglob("metadata.json")]
    level_actions = {run["game_id"]: run["level_actions"] for run in runs}
    return sum(game_score(level_actions[g["game_id"]], g["baseline_actions"]) for g in games) / len(games)


def copy_games(games_dir, count, target):
    originals = sorted(Path(games_dir).resolve().rglob("metadata.json"))
    for number in range(count):
        original = originals[number % len(originals)]
        metadata = json.loads(original.read_text())
        name = metadata["game_id"].split("-")[0]
        folder = target / name / f"{number:04}"
        folder.mkdir(parents=True)
        (folder / "metadata.json").write_text(json.dumps(metadata | {"game_id": f"{name}-{number:04}"}))
        for source in original.parent.glob("*.py"):
            (folder / source.name).symlink_to(source)
    return target


def tree_megabytes(pid):
    """Of a process and its descendants, with shared pages counted once. Linux only."""
    total = 0
    with suppress(OSError, IndexError):
        total = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(map(tree_megabytes, children.read_text().split()))
    return total


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("games_dir", type=click.Path(exists=True, path_type=Path))
@click.argument("kaggle_options", nargs=-1, type=click.UNPROCESSED)
@click.option("--minutes", default=5.0)
@click.option("--copies", type=int, help="Serve this many games, as copies under new ids.")
@click.option("--fault-rate", default=0.0, help="The share of requests that a proxy fails.")
@click.option("--memory-gb", type=int, help="Cap the notebook's address space.")
@click.option("--python", default=sys.executable, help="Of the environment that runs the notebook.")
def rehearse(games_dir, kaggle_options, minutes, copies, fault_rate, memory_gb, python):
    """Other options go to `arcprio kaggle`."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        games_dir = copy_games(games_dir, copies, scratch / "games") if copies else games_dir
        generated = run_cli("kaggle", "--out", scratch / "out", "--minutes", minutes, *kaggle_options)
        if generated.returncode:
            sys.exit(generated.stderr)
        notebook = (scratch / "out/arcprio.ipynb").rename(scratch / "arcprio.ipynb")
        server = front = stack.enter_context(toolkit_server(games_dir, competition_mode=True))
        if fault_rate:
            front = stack.enter_context(proxy_server(server.url, random_faults(fault_rate, 0, STALL_SECONDS)))
        environment = {"KAGGLE_IS_COMPETITION_RERUN": "1", "ARC_BASE_URL": front.url}
        environment["ARCPRIO_RESULTS"] = str(scratch / "compete.json")
        started, peak = time.monotonic(), 0
        process = start_notebook(notebook, environment, python, memory_gb)
        while process.poll() is None and not server.closed:
            peak = max(peak, tree_megabytes(process.pid))
            time.sleep(1)
        seconds = time.monotonic() - started
        if process.wait() or not server.closed:
            sys.exit("the notebook failed, or left its scorecard open")
        runs = json.loads((scratch / "compete.json").read_text())["runs"]
        print(notebook_log(notebook))
        print(f"games played: {sum(run['actions'] > 0 for run in runs)} of {len(runs)}")
        for name in ("actions", "levels_completed", "lost_replies"):
            print(f"{name}: {sum(run[name] for run in runs)}")
        print(
            f"score: {server.closed[0].score:.9f} on the server, {recomputed_score(runs, games_dir):.9f} ours"
        )
        print(f"card closed {seconds:.0f} s after Jupyter was launched; the deadline is {60 * minutes:.0f} s")
        print(f"peak memory {peak:.0f} MB; log {len(notebook_log(notebook))} bytes")


if __name__ == "__main__":
    rehearse()
