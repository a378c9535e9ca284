"""Agents by name or from a user's file, with their `--set` parameters."""

import difflib
import inspect
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from arcprio import LEARNERS, Agent, ArcprioError, GraphAgent, check_parameters, complete_with, parameters_of
from solvers.base.keys import without_secrets
from solvers.base.user_code import failing_as
from solvers.players.agent_files import AgentFiles
from solvers.players.framework import FrameworkGuest, constants_of, is_framework_agent
from solvers.weights import load_learner_weights

OWN_AGENTS = ("scout", "prio", "random", *LEARNERS)
AGENT_NAMES = (*OWN_AGENTS, "llm", "console")
AGENT_CLASSES = {  # of all but the learners, imported on first use
    "random": ("arcprio", "RandomAgent"),
    "scout": ("solvers.scout.agent", "Scout"),
    "prio": ("solvers.prio.agent", "Prio"),
    "llm": ("solvers.players.llm", "LanguageModel"),
    "console": ("solvers.players.console", "Console"),
}
DEFAULT_AGENT = "scout"
FILE_SETTINGS = ("weights", "prompt")
MAX_SIZE_PARAMETER = 1_000_000
MAX_VARIANTS = 1000
YES_WORDS, NO_WORDS = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
SWITCH_WORDS = {word: word in YES_WORDS for word in YES_WORDS + NO_WORDS}


@dataclass(frozen=True)
class AgentSpec:
    """A recipe for an agent: a built-in name or `file.py:Class`, and parameters as values or text.

    The name may be a variant, `fomaml:eta=1:weights=FILE`, whose settings win over the others.
    """

    name: str = DEFAULT_AGENT
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        name, assignments = split_variant(self.name)
        object.__setattr__(self, "name", name)
        # `llm.model` is a setting for `llm` alone, so that one command can name other agents too.
        keys = [key for key in self.settings if name == "llm" or not key.startswith("llm.")]
        settings = {key.removeprefix("llm."): self.settings[key] for key in keys}
        object.__setattr__(self, "settings", settings | parse_settings(assignments))

    @property
    def weights_file(self) -> Path | None:
        """`weights` names a file to start from, unless the agent has a parameter of that name."""
        if "weights" not in self.settings or "weights" in parameters_of(find_agent_class(self.name)):
            return None
        return Path(self.settings["weights"]).expanduser()

    def source_files(self) -> list[Path]:
        """A user's file, then the modules beside it that it imports."""
        file = self.name.rpartition(":")[0]
        return list(AgentFiles(Path(file).expanduser()).modules()) if file else []

    def named_files(self) -> dict[str, Path]:
        """The files that its settings name, by setting. Of a built-in agent's, only some can name one."""
        is_built_in = self.name in AGENT_NAMES
        named = {
            key: value for key, value in self.settings.items() if key in FILE_SETTINGS or not is_built_in
        }
        paths = {key: os.path.expanduser(str(value)) for key, value in named.items()}
        return {key: Path(path) for key, path in paths.items() if os.path.isfile(path)}

    def public_settings(self) -> dict[str, Any]:
        """Without keys, so that they may be written."""
        hidden = {key: without_secrets(f"{key}={value}") for key, value in self.settings.items()}
        changed = {key: text for key, text in hidden.items() if text != f"{key}={self.settings[key]}"}
        return {**self.settings, **{key: text.partition("=")[2] for key, text in changed.items()}}

    def anchored(self) -> "AgentSpec":
        """With whole paths, for a worker that may stand in another folder."""
        file, colon, class_name = self.name.rpartition(":")
        name = f"{os.path.abspath(os.path.expanduser(file))}:{class_name}" if colon else self.name
        files = {
            "weights": self.weights_file,
            "prompt": self.named_files().get("prompt") if name == "llm" else None,
        }
        return AgentSpec(
            name, {**self.settings, **{key: str(file.absolute()) for key, file in files.items() if file}}
        )

    def without_weights(self) -> "AgentSpec":
        settings = {key: value for key, value in self.settings.items() if key != "weights"}
        return AgentSpec(self.name, settings) if self.weights_file else self

    def build(self, seed: int) -> Agent:
        weights = self.weights_file
        agent = self.without_weights().build_untrained(seed)
        if weights:
            load_learner_weights(agent, weights)
        return agent

    def build_untrained(self, seed: int) -> Agent:
        rng = np.random.default_rng(seed)
        factory = find_agent_class(self.name)
        is_guest = is_framework_agent(factory)
        is_learner = not is_guest and not hasattr(factory, "act")
        own = constants_of(factory) if is_guest else parameters_of(factory)
        defaults = parameters_of(GraphAgent) | own if is_learner else own
        settings = with_groups(self.settings)
        check_parameters(self.name, settings, defaults)
        values = {key: convert_setting(key, value, defaults[key]) for key, value in settings.items()}
        if is_guest:
            return FrameworkGuest(self.name, factory, values)
        if self.name in OWN_AGENTS:
            check_ranges(values, defaults)
        built = self.construct(factory, rng, {key: values.pop(key) for key in own if key in values})
        if is_learner:
            return GraphAgent(rng, built, **values)
        agent: Agent = complete_with(Agent, built)
        return agent

    def construct(self, factory: Callable[..., Any], rng: np.random.Generator, values: dict[str, Any]) -> Any:
        if "rng" in inspect.signature(factory).parameters:
            values = values | {"rng": rng}
        with failing_as(f"{self.name}: cannot be created", unless=ArcprioError):
            return factory(**values)


def with_groups(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`request.top_p=0.9` sets one entry of the parameter `request`."""
    grouped: dict[str, Any] = {key: value for key, value in settings.items() if "." not in key}
    for key in [key for key in settings if "." in key]:
        group, _, name = key.partition(".")
        earlier = grouped.get(group)
        grouped[group] = {**(earlier if isinstance(earlier, Mapping) else {}), name: settings[key]}
    return grouped


def split_variant(label: str) -> tuple[str, list[str]]:
    """`mine.py:Mine:depth=2` as `mine.py:Mine` and [`depth=2`]. A path may hold colons too."""
    built_in, _, rest = label.partition(":")
    from_file = re.fullmatch(r"(?is)(.*?\.py:\w+)(?::(.*))?", label)
    if built_in in AGENT_NAMES or (not from_file and "=" in rest):
        name = built_in
    else:
        name, rest = from_file.groups("") if from_file else (label, "")
    return name, re.split(r":(?=[\w .-]+=)", rest) if rest else []


def list_variants(text: str) -> list[str]:
    """`heuristic,fomaml:eta=1,10` is three agents. Several lists give every combination."""
    labels: list[str] = []
    for piece in filter(None, map(str.strip, text.split(","))):
        name = split_variant(piece)[0]
        is_agent = name in AGENT_NAMES or ".py" in name.lower()
        if labels and split_variant(labels[-1])[1] and not is_agent:
            labels[-1] += f",{piece}"
        else:
            if labels and piece in AGENT_NAMES:
                refuse_ambiguous_sweep(labels[-1], piece)
            labels.append(piece)
    variants = []
    for name, assignments in map(split_variant, labels):
        parts = [assignment.partition("=") for assignment in assignments]
        choices = [[key + equals + value for value in values.split(",")] for key, equals, values in parts]
        if math.prod(map(len, choices)) > MAX_VARIANTS:
            raise ArcprioError(f"{name}: a sweep is limited to {MAX_VARIANTS:,} variants")
        variants += [":".join([name, *chosen]) for chosen in product(*choices)]
    return list(dict.fromkeys(variants))


def refuse_ambiguous_sweep(label: str, word: str) -> None:
    """In `mine.py:Mine:policy=greedy,random`, the last word could be a policy or an agent."""
    name, assignments = split_variant(label)
    if name in AGENT_NAMES or not assignments:
        return
    key, _, values = assignments[-1].partition("=")
    last_value = values.rpartition(",")[2]
    if last_value.isidentifier() and last_value.lower() not in SWITCH_WORDS:
        raise ArcprioError(
            f"{word!r} could be an agent or a value of {key}: put the agent {word} first, "
            f"or write {name}:{key}={word} in full"
        )


def parse_settings(assignments: Iterable[str]) -> dict[str, str]:
    settings = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals or not name.strip():
            raise ArcprioError(f"a setting is written name=value, not {assignment!r}")
        settings[name.strip().replace("-", "_")] = value.strip()
    return settings


def convert_setting(name: str, value: Any, default: Any) -> Any:
    """Text takes the type of the parameter's default."""
    if not isinstance(value, str) or not isinstance(default, int | float):
        return value
    try:
        return SWITCH_WORDS[value.lower()] if isinstance(default, bool) else type(default)(value)
    except (KeyError, ValueError):
        wanted = {bool: "true or false", int: "a whole number"}.get(type(default), "a number")
        hint = f"; to sweep, give bench --agents NAME:{name}={value}" if "," in value else ""
        raise ArcprioError(f"{name} must be {wanted}, not {value!r}{hint}") from None


def check_ranges(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
    """In built-in agents every whole number is a size, and every other number a rate or a scale."""
    for name, value in values.items():
        if type(defaults[name]) is int and not 1 <= value <= MAX_SIZE_PARAMETER:
            raise ArcprioError(f"{name} must be from 1 to {MAX_SIZE_PARAMETER}, not {value}")
        if type(defaults[name]) is float and not 0 <= value < math.inf:
            raise ArcprioError(f"{name} must be a finite number, 0 or more, not {value}")


def find_agent_class(name: str) -> Callable[..., Any]:
    if name in LEARNERS:
        return LEARNERS[name]
    if name in AGENT_CLASSES:
        module, class_name = AGENT_CLASSES[name]
        built_in: type = getattr(__import__(module, fromlist=[class_name]), class_name)
        return built_in
    file, _, class_name = name.rpartition(":")
    if not file.lower().endswith(".py"):
        close = difflib.get_close_matches(name.lower(), AGENT_NAMES, 1)
        hint = f" (did you mean {close[0]}?)" if close else ""
        raise ArcprioError(f"unknown agent {name!r}{hint}: choose {', '.join(AGENT_NAMES)} or FILE.py:Class")
    found = getattr(AgentFiles(Path(file).expanduser()).load(), class_name, None)
    if not isinstance(found, type):
        raise ArcprioError(f"{file}: has no class {class_name!r}")
    if not (hasattr(found, "act") or hasattr(found, "score") or is_framework_agent(found)):
        raise ArcprioError(
            f"{file}: {class_name} needs `act` (an agent), `score` and `learn` (a learner), or to subclass "
            "the framework's Agent"
        )
    return found
