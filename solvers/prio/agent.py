"""`prio`: takes the untried action with the best chance of news for each action spent on reaching it.

An action's chance is sigmoid(slow + fast). The slow logit comes from other games (encoder.py), and the fast
one from what actions of the same identity have brought in this game (fast_weights.py).
"""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from arcprio import (
    CLICK,
    RESET,
    UNDO,
    Action,
    Agent,
    Array,
    Observation,
    needs_reset,
    offered_actions,
    segment,
    segment_painted,
    sigmoid,
    state_key,
    status_bar_mask,
)
from solvers.counter import CounterMask
from solvers.prio.encoder import Encoder, encoder_inputs
from solvers.prio.fast_weights import KEY_RATES, FastWeights, click_identities, key_identities
from solvers.prio.steering import Mover, Steering, find_mover

KEY_LOGIT, UNDO_LOGIT, STATUS_BAR_LOGIT = 1.0, -1.5, -4.0  # in place of the encoder's
CREDITED_STEPS = 6  # before a win, among those that changed the state
TIE_BREAK = 0.05  # the share by which chance may raise an action's promise
LEAST_SHARE = 1e-6  # a detour is still tried in the end
MAX_COMPARED = 60  # states with untried actions, in one decision
DOUBT_AFTER_DEATH = 0.3  # the chance of dropping a safe edge that killed: a spent budget may be to blame
MAX_GRAPH_BYTES = 200_000_000
STATE_BYTES = 2500  # beside its arrays


@dataclass(eq=False, slots=True)
class State:
    """Its actions are numbered: a click on each segment, then the keys."""

    pixels: Array  # where each click lands
    keys: list[int]
    slow_logits: Array
    identities: Array
    untried: Array  # 0 for an action that was tried; else 1, or less for a detour
    worth: float  # of trying an action here
    mover: Mover | None
    ahead: list[int]  # for each key, a colour
    inputs: Array | None  # the encoder's, kept only in training
    edges: dict[int, "State"] = field(default_factory=dict)


Move = tuple[State, int]


@dataclass
class Prio(Agent):
    rng: np.random.Generator
    trained: bool = False  # start from the encoder's shipped weights, and not from even odds
    adapt: bool = True  # learn fast weights
    counter: bool = True  # mask a bar that counts actions, which would make every state new
    steer: bool = True  # know keys by what lies ahead of the thing that they steer
    known_reward: float = 0.35  # for reaching a known state; a new one earns 1, and none or a death 0
    new_place_bonus: float = 2.0  # added to the worth of a state that puts a colour in a new place
    detour_share: float = 0.4  # of its promise, for a key that leads no nearer to a landmark
    greed: float = 2.0  # the power of the chance: the higher, the further it walks for a likelier action
    overhead: float = 2.0  # actions added to each walk: the more, the less distance matters
    overhead_growth: float = 0.05  # for each action on the level, since the near frontier has then failed

    def __post_init__(self) -> None:
        self.encoder, self.fast = Encoder(self.trained), FastWeights()
        self.counter_mask, self.steering = CounterMask(), Steering()
        self.trials: list[tuple[Array, float, float]] | None = None  # a list in training
        self.level, self.action = -1, Action(RESET)
        self.states: dict[Hashable, State] = {}
        self.recent: deque[Move] = deque(maxlen=CREDITED_STEPS)
        self.report: dict[str, Any] = {}
        self.lose_track()

    def lose_track(self) -> None:
        self.pending: Move | None = None
        self.path: list[Move] = []  # the next step is last
        self.last_frame: Array | None = None
        self.died = False
        self.may_reset = False  # a reset before any other action on a level restarts the whole game

    def act(self, observation: Observation) -> Action:
        self.report = {}
        if needs_reset(observation):
            self.died = True
            return self.reset()
        if observation.levels_completed != self.level:
            self.begin_level(observation)
        elif self.finds_counter(observation.frame) or self.graph_bytes > MAX_GRAPH_BYTES:
            self.forget_graph()
        known_states = len(self.states)
        state = self.look(observation)
        if self.pending:
            self.record(*self.pending, state, is_new=len(self.states) > known_states)
        self.pending, self.died, self.last_frame = None, False, observation.frame
        self.level_actions += 1

        if not self.path or self.path[-1][0] is not state:
            self.path = self.plan(state)
        if not self.path:
            if self.may_reset:  # perhaps a dead end
                return self.reset()
            self.forget_graph()  # all was tried: go round again, clicking other pixels
            self.path = self.plan(self.look(observation))
        return self.take(*self.path.pop())

    def reset(self) -> Action:
        self.action, self.may_reset, self.last_frame = Action(RESET), False, None
        return self.action

    def take(self, state: State, choice: int) -> Action:
        self.pending, self.may_reset = (state, choice), True
        if choice < len(state.pixels):
            y, x = divmod(int(state.pixels[choice]), self.mask.shape[1])
            self.action = Action(CLICK, x, y)
        else:
            self.action = Action(state.keys[choice - len(state.pixels)])
        return self.action

    # Levels

    def begin_level(self, observation: Observation) -> None:
        if self.pending and self.adapt:
            self.learn(*self.pending, reward=1.0)
            for state, choice in [*self.recent, self.pending]:
                if choice < len(state.pixels):
                    self.fast.credit_win(state.identities[choice])
        frame = observation.frame
        self.level, self.level_actions = observation.levels_completed, 0
        self.fast.begin_level()
        self.steering.begin_level(frame)
        self.counter_mask.begin_level(frame)
        self.mask = status_bar_mask(segment(frame)) | self.counter_mask.mask
        self.colours_seen = np.zeros(frame.shape, np.uint16)  # at each pixel, a bit for each colour
        self.recent.clear()
        self.lose_track()
        self.forget_graph()

    def finds_counter(self, frame: Array) -> bool:
        if not self.counter or self.last_frame is None:
            return False
        if not self.counter_mask.observe(self.last_frame, self.action, frame, ignored=self.mask):
            return False
        self.mask = self.mask | self.counter_mask.mask
        return True

    def forget_graph(self) -> None:
        for state in self.states.values():
            state.edges.clear()  # cycles would keep the memory until a full collection
        self.states, self.graph_bytes, self.pending, self.path = {}, 0, None, []
        self.shuffled_pixels = np.tile(self.rng.permutation(self.mask.size), 2)

    # Seeing

    def look(self, observation: Observation) -> State:
        key = state_key(observation.frame, self.mask), *observation.available_actions
        if key not in self.states:
            state = self.states[key] = self.new_state(observation.frame, offered_actions(observation))
            self.graph_bytes += STATE_BYTES + 2 * state.identities.nbytes
        return self.states[key]

    def new_state(self, frame: Array, offered: list[int]) -> State:
        colours = np.left_shift(~self.mask, frame, dtype=np.uint16)
        worth = 1 + self.new_place_bonus * bool((colours & ~self.colours_seen).any())
        self.colours_seen |= colours
        keys = [key for key in offered if key != CLICK]
        nothing, no_identities = np.zeros(0, np.float32), np.zeros((0, len(KEY_RATES)), np.int32)
        state = State(nothing, keys, nothing, no_identities, nothing, worth, None, [], None)
        if CLICK in offered:
            self.add_clicks(state, frame)
        if keys:
            self.add_keys(state, frame)
        return state

    def add_clicks(self, state: State, frame: Array) -> None:
        segments = segment_painted(frame, self.mask)
        # Each segment keeps the last of its pixels in a random order.
        order = self.shuffled_pixels[self.rng.integers(frame.size) :][: frame.size]
        state.pixels = np.empty(len(segments), np.int16)
        state.pixels[segments.labels.ravel()[order]] = order
        logits = np.zeros(len(segments))
        if self.trials is not None or not self.encoder.is_blank:
            inputs = encoder_inputs(segments)
            logits = self.encoder.logits(inputs)
            state.inputs = None if self.trials is None else inputs
        is_bar = self.mask.ravel()[state.pixels]
        state.slow_logits = np.where(is_bar, STATUS_BAR_LOGIT, logits).astype(np.float32)
        state.identities = click_identities(segments, self.level)
        state.untried = np.ones(len(segments), np.float32)

    def add_keys(self, state: State, frame: Array) -> None:
        if self.steer and self.last_frame is not None:
            state.mover = find_mover(frame, (frame != self.last_frame) & ~self.mask)
        if state.mover and self.pending and self.pending[0].mover and self.action.id != CLICK:
            self.steering.learn(self.action.id, self.pending[0].mover, state.mover)
        state.ahead, detours = self.steering.look_ahead(frame, state.mover, state.keys)
        logits = np.where(np.equal(state.keys, UNDO), UNDO_LOGIT, KEY_LOGIT)
        state.untried = np.concatenate(
            [state.untried, np.where(detours, max(self.detour_share, LEAST_SHARE), 1)]
        )
        state.slow_logits = np.concatenate([state.slow_logits, logits])
        identities = key_identities(state.keys, self.action.id, self.level, state.mover, state.ahead)
        state.identities = np.vstack([state.identities, identities])

    # Learning

    def record(self, before: State, choice: int, after: State, is_new: bool) -> None:
        """Adds an edge, or revises it: hidden state can give one action a second outcome."""
        has_failed = self.died or after is before
        if has_failed and choice >= len(before.pixels):
            self.steering.obstacles.add(before.ahead[choice - len(before.pixels)])
        if before.untried[choice]:
            reward = 0.0 if has_failed else 1.0 if is_new else self.known_reward
            self.learn(before, choice, reward)
            before.untried[choice], before.edges[choice] = 0, after
        elif before.edges.get(choice) is not after:
            self.path = []
            if not self.died:
                before.edges[choice] = after
            elif self.rng.random() < DOUBT_AFTER_DEATH:
                before.edges.pop(choice, None)
        if after is not before:
            self.recent.append((before, choice))

    def learn(self, state: State, choice: int, reward: float) -> None:
        self.report["reward"] = reward
        identities, is_click = state.identities[choice], choice < len(state.pixels)
        slow, fast = state.slow_logits[choice], self.fast.logits(identities)
        if self.adapt:
            self.fast.learn(identities, reward - float(sigmoid(slow + fast)), is_click)
        if self.trials is not None and state.inputs is not None and is_click and slow != STATUS_BAR_LOGIT:
            self.trials.append((state.inputs[choice], float(fast), reward))

    def weights(self) -> dict[str, Array]:
        return {"encoder": self.encoder.network.params}

    def learn_from_trials(self) -> None:
        """Ends an episode of training with one step of the slow weights along the meta-gradient."""
        if self.trials:
            self.encoder.network.params -= self.encoder.gradient(*map(np.array, zip(*self.trials)))

    # Choosing

    def chances(self, state: State) -> Array:
        return sigmoid(state.slow_logits + self.fast.logits(state.identities))

    def plan(self, start: State) -> list[Move]:
        """Breadth-first, until no state that is further away could promise more. [] if all was tried."""
        overhead = max(self.overhead, 1) + self.overhead_growth * self.level_actions
        came_from: dict[State, Move | None] = {start: None}
        queue, compared = deque([(start, overhead)]), 0
        best_promise, best = -1.0, None
        while queue and compared <= MAX_COMPARED:
            state, cost = queue.popleft()
            if (1 + self.new_place_bonus) / cost <= best_promise:
                break
            if state.worth / cost > best_promise and state.untried.any():
                compared += 1
                luck = 1 + TIE_BREAK * self.rng.random(len(state.untried))
                gains = np.where(state.untried, self.chances(state) ** self.greed * state.untried * luck, -1)
                choice = int(gains.argmax())
                if (promise := gains[choice] * state.worth / cost) > best_promise:
                    best_promise, best = promise, (state, choice)
            for choice, outcome in state.edges.items():
                if outcome not in came_from:
                    came_from[outcome] = state, choice
                    queue.append((outcome, cost + 1))
        path = []
        while best:
            path.append(best)
            best = came_from[best[0]]
        return path

    def telemetry(self) -> dict[str, Any]:
        """`reward` is that of the action before, if it was a first try."""
        report = self.report | {"graph_size": len(self.states)}
        if self.pending and self.action.id != RESET:
            state, choice = self.pending
            report["chance"] = round(float(self.chances(state)[choice]), 4)
        return report
