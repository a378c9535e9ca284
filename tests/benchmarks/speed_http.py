"""Over loopback: our client with `fomaml`, against a loop that only posts random actions."""

import importlib.util
import multiprocessing
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import requests

TESTS = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(TESTS.parent), str(TESTS)]

from servers import toolkit_server, write_tiny_game  # noqa: E402

from solvers.agents import AgentSpec  # noqa: E402
from solvers.commands.play import play  # noqa: E402
from solvers.games.api_client import ApiClient  # noqa: E402
from solvers.runs.contest import Competition  # noqa: E402
from solvers.runs.turns import ContestRules  # noqa: E402

ACTIONS, ROUNDS, TARGET = 400, 5, 0.8


def serve(games_dir, pipe):
    with toolkit_server(games_dir) as server:
        pipe.send(server.url)
        pipe.recv()


def post_random_actions(url, game_id, seed):
    rng = random.Random(seed)
    with requests.Session() as session:
        session.trust_env = False  # as fast as requests goes

        def post(path, **body):
            return session.post(f"{url}/api/{path}", json=body, timeout=10).json()

        card_id = post("scorecard/open")["card_id"]
        reply = post("cmd/RESET", game_id=game_id, card_id=card_id)
        for _ in range(ACTIONS):
            action = f"ACTION{rng.choice(reply['available_actions'])}"
            path = f"cmd/{action if reply['state'] == 'NOT_FINISHED' else 'RESET'}"
            reply = post(path, game_id=game_id, guid=reply["guid"], x=rng.randrange(64), y=rng.randrange(64))
        post("scorecard/close", card_id=card_id)
    return ACTIONS


def with_play(url, game_id, seed):
    return play(game_id, "fomaml", seed, max_actions=ACTIONS, url=url)["actions"]


def with_compete(url, game_id, seed):
    rules = ContestRules(AgentSpec("fomaml"), minutes=5, seed=seed, max_actions=ACTIONS, jobs=1)
    return Competition(rules).play(ApiClient(url)).results[0].actions


def measure(url):
    game_id = ApiClient(url).list_games()[0]["game_id"]
    play(game_id, "random", max_actions=20, url=url)  # the server loads the game
    rates = {loop: [] for loop in (post_random_actions, with_play, with_compete)}
    for seed in range(ROUNDS):
        for loop, measured in rates.items():
            started = time.perf_counter()
            measured.append(loop(url, game_id, seed) / (time.perf_counter() - started))
    plain = rates.pop(post_random_actions)
    print(f"{game_id}: posting random actions, {statistics.median(plain):.0f} actions a second")
    for loop, measured in rates.items():
        ratios = sorted(ours / theirs for ours, theirs in zip(measured, plain))
        ratio, name = statistics.median(ratios), loop.__name__.removeprefix("with_")
        verdict = "met" if ratio >= TARGET else "MISSED"
        print(
            f"{name}: {ratio:.2f} of that ({ratios[0]:.2f} to {ratios[-1]:.2f}); target {TARGET}: {verdict}"
        )


def main():
    if not importlib.util.find_spec("arc_agi"):
        return print(
            "skipped: the server is the official toolkit's; pip install arc-agi (Python 3.12 or later)"
        )
    with tempfile.TemporaryDirectory() as scratch:
        vc33 = Path(os.environ.get("ENVIRONMENTS_DIR", "environment_files"), "vc33")
        pipe, far_end = multiprocessing.Pipe()
        games_dir = vc33 if vc33.is_dir() else write_tiny_game(scratch)
        server = multiprocessing.Process(target=serve, args=(games_dir, far_end), daemon=True)
        server.start()
        far_end.close()
        measure(pipe.recv())
        pipe.send(None)
        server.join()


if __name__ == "__main__":
    main()
