"""Tries an agent, before a benchmark or anything that can be done only once is spent on it."""

import time
from contextlib import closing
from typing import Any

from arcprio import FEATURE_NAMES, ArcprioError
from solvers.agents import AGENT_NAMES, AgentSpec
from solvers.base.child import Child, ChildFailed
from solvers.games.sources import GameSource
from solvers.runs.job import RunJob, RunLimits
from solvers.runs.process import ENDED, NAP_SECONDS, PAUSED, RunProcess

TRIAL_GAMES = ("practice-click", "practice-walk")  # an agent may know only clicks, or only keys
TRIAL_SECONDS = 10.0  # after which no further action is asked for


def feature_names(job: RunJob) -> list[str]:
    """Builds the agent once, and raises if that fails. A user's may start processes, so it is built apart."""
    if job.agent.name in AGENT_NAMES:
        return names_of_features(job)
    with closing(Child(send_feature_names, job, fork=True)) as child:
        try:
            reply = child.receive()
        except ChildFailed as failure:
            raise ArcprioError(f"{job.label}: cannot be created: it {failure}") from None
    if isinstance(reply, str):
        raise ArcprioError(reply)
    return list(reply)


def names_of_features(job: RunJob) -> list[str]:
    return list(getattr(getattr(job.build_agent(), "learner", None), "feature_names", FEATURE_NAMES))


def send_feature_names(pipe: Any, job: RunJob) -> None:
    try:
        pipe.send(names_of_features(job))
    except ArcprioError as error:
        pipe.send(str(error))


def try_agent(agent: AgentSpec, seed: int, actions: int, decision_seconds: float) -> str:
    """Raises if it fails in every trial game, or plays no action in any. Otherwise says how it went."""
    faults: list[str] = []
    for name in TRIAL_GAMES:
        job = RunJob(GameSource().find(name), agent, agent.name, seed, RunLimits(actions), is_competing=True)
        with closing(RunProcess(job, TRIAL_SECONDS)) as process:
            wait_for_trial(process, decision_seconds)
        result = process.result
        if result.actions and not result.error:
            warnings = "".join(f" WARNING: in {TRIAL_GAMES[0]}, {fault}." for fault in faults)
            return f"{agent.name} works here: it took {result.actions} actions in {name}.{warnings}"
        faults.append(result.error or f"agent {agent.name} stopped before its first action")
    raise ArcprioError(faults[0])


def wait_for_trial(process: RunProcess, decision_seconds: float) -> None:
    while process.activity != ENDED:
        if process.activity == PAUSED:
            if process.result.actions:
                return
            process.allow(TRIAL_SECONDS)  # loading the agent took all the time
        elif process.silent_seconds >= decision_seconds:
            process.stop("hung", f"agent {process.job.agent.name} gave no answer for {decision_seconds:g} s")
        time.sleep(NAP_SECONDS)
        process.listen()
