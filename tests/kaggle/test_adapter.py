"""Our agents in the toolkit's own loop, and in the official agents framework."""

import importlib
import sys
import types

import pytest
from servers import toolkit_server, write_tiny_game
from support import outside_data

from solvers.agents import AgentSpec
from solvers.commands.play import play
from solvers.kaggle.adapter import FrameworkAdapter, toolkit_action

ACTIONS = 150


@pytest.fixture
def arcade(tmp_path):
    with toolkit_server(write_tiny_game(tmp_path)) as server:
        yield server.arcade


def assert_played_as_by_us(arcade, games_dir):
    (run,) = arcade.close_scorecard().environments[0].runs
    ours = play("tiny", "fomaml", 3, max_actions=ACTIONS, games_dir=games_dir)
    assert (run.actions, run.level_actions[: run.levels_completed]) == (
        ours["actions"],
        ours["level_actions"],
    )
    assert run.score == pytest.approx(ours["score"]) and run.score and run.resets


def test_the_toolkits_own_loop(arcade, tmp_path):
    env, agent = arcade.make("tiny"), AgentSpec("fomaml").build(3)
    for _ in range(ACTIONS):
        if env.step(*toolkit_action(agent, env.observation_space)).state.name == "WIN":
            break
    assert_played_as_by_us(arcade, tmp_path)


class StandIn:
    """What the adapter needs of the framework's Agent, for where the framework is not at hand."""

    def __init__(self, arc_env, **_):
        self.arc_env, self.frames = arc_env, [arc_env.observation_space]

    def _convert_raw_frame_data(self, raw):
        return raw

    def main(self):
        while not self.is_done(self.frames, self.frames[-1]):
            self.frames.append(self.do_action_request(self.choose_action(self.frames, self.frames[-1])))


def official_agent_class(monkeypatch):
    """From a clone of arcprize/ARC-AGI-3-Agents, bypassing its __init__, which needs many packages."""
    package = types.ModuleType("official_agents")
    package.__path__ = [str(outside_data("ARC_AGENTS_DIR") / "agents")]
    monkeypatch.setitem(sys.modules, package.__name__, package)
    return importlib.import_module("official_agents.agent").Agent


@pytest.mark.parametrize("framework", [lambda _: StandIn, official_agent_class], ids=["stand-in", "official"])
def test_the_agents_framework(arcade, tmp_path, monkeypatch, framework):
    class Mine(FrameworkAdapter, framework(monkeypatch)):
        AGENT, SEED, MAX_ACTIONS = AgentSpec("fomaml"), 3, ACTIONS

        def choose_action(self, frames, latest_frame):
            action = super().choose_action(frames, latest_frame)
            action.set_data({"x": 0, "y": 0})  # as the thread of another game may
            return action

    names = {"card_id": "", "game_id": "tiny", "agent_name": "mine", "ROOT_URL": ""}
    agent = Mine(record=False, arc_env=arcade.make("tiny"), **names)
    agent.main()
    assert len(agent.frames) <= 2
    assert_played_as_by_us(arcade, tmp_path)
