import numpy as np
import pytest

from arcprio import (
    LEARNERS,
    WARM_START,
    Adam,
    Fomaml,
    Heuristic,
    Mlp,
    Network,
    Ppo,
    Reinforce,
    Sac,
    features,
    reinforce_gradient,
    segment,
    squared_error_gradient,
)

FIVE = [name for name in LEARNERS if name != "heuristic"]


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def logistic(z):
    return 1 / (1 + np.exp(-z))


def entropy(p):
    return -p * np.log(p) - (1 - p) * np.log(1 - p)


def assert_gradient(gradient, loss, params):
    numeric = np.zeros_like(params)
    for i, value in enumerate(params.copy()):
        params[i] = value + 1e-6
        above = loss()
        params[i] = value - 1e-6
        numeric[i] = (above - loss()) / 2e-6
        params[i] = value
    assert np.abs(numeric).max() > 1e-4
    np.testing.assert_allclose(gradient, numeric, atol=1e-6)


def scramble(network, rng):
    network.params[:] = rng.normal(0, 0.6, len(network.params))


def test_network_and_critic_gradient(rng):
    network, f, target = Network((4, 7, 5, 1), rng), rng.normal(size=(9, 4)), rng.normal(size=9)
    scramble(network, rng)
    gradient = squared_error_gradient(network, f, target)
    assert_gradient(gradient, lambda: np.mean((network.forward(f)[:, 0] - target) ** 2) / 2, network.params)


def test_reinforce_gradient(rng):
    w, f = rng.normal(size=4), rng.random(4)
    assert_gradient(reinforce_gradient(w, f, -1), lambda: -logistic(w @ f), w)


@pytest.mark.parametrize("reward", [-1, 1])
@pytest.mark.parametrize("kind", ["cross-entropy", "squared"])
def test_mlp_gradient(rng, kind, reward):
    learner, f = Mlp(rng, loss=kind), rng.random(4)
    scramble(learner.network, rng)

    def loss():
        right = logistic(reward * learner.score(f[None])[0])
        return (1 - right) ** 2 / 2 if kind == "squared" else -np.log(right)

    assert_gradient(learner.gradient(f, reward), loss, learner.network.params)


def test_sac_gradients(rng):
    learner, f = Sac(rng), rng.random((12, 4))
    scramble(learner.actor, rng)
    q = np.min([critic.forward(f)[:, 0] for critic in learner.critics], axis=0)
    of_actor, of_temperature = learner.actor_gradients(f)

    def p():
        return logistic(learner.score(f))

    assert_gradient(of_actor, lambda: -np.mean(p() * q + 0.2 * entropy(p())), learner.actor.params)
    gap = entropy(p()).mean() - entropy(0.5)
    assert_gradient([of_temperature], lambda: learner.log_alpha[0] * gap, learner.log_alpha)


def test_ppo_gradient_on_both_sides_of_the_clip(rng):
    learner, f, advantage = Ppo(rng), rng.random((40, 4)), rng.normal(size=40)
    scramble(learner.actor, rng)
    old_p = logistic(learner.score(f)) * rng.uniform(0.6, 1.6, 40)

    def loss():
        p = logistic(learner.score(f))
        surrogate = np.minimum(p / old_p * advantage, np.clip(p / old_p, 0.8, 1.2) * advantage)
        return -np.mean(surrogate + 0.01 * entropy(p))

    assert_gradient(learner.actor_gradient(f, old_p, advantage), loss, learner.actor.params)


def test_advantages_are_discounted_sums_that_stop_at_a_level(rng):
    rewards, values = rng.normal(size=6), rng.normal(size=7)
    goes_on = np.array([1, 1, 0, 1, 1, 1])
    deltas = rewards + 0.99 * np.array([*values[1:3], 0, *values[4:]]) - values[:6]
    expected = [sum(0.9405 ** (k - t) * deltas[k] for k in range(t, 3 if t < 3 else 6)) for t in range(6)]
    assert Ppo(rng).advantages(rewards, values, goes_on) == pytest.approx(expected)


def test_adam_first_moves_by_its_rate_then_finds_the_minimum():
    x = np.array([3.0, -2.0])
    adam = Adam(x, 0.1)
    adam.step(2 * x)
    assert x == pytest.approx([2.9, -1.9])
    for _ in range(400):
        adam.step(2 * x)
    assert np.abs(x).max() < 1e-3


@pytest.mark.parametrize("name", ["reinforce", "fomaml", "sac", "ppo"])
def test_warm_started_learners_begin_as_the_linear_model(rng, name):
    f = rng.random((50, 4)) * 3
    assert LEARNERS[name](rng).score(f) == pytest.approx(f @ [0.2, 0.8, -1.0, -0.2])


@pytest.mark.parametrize("name", FIVE)
def test_each_learner_overturns_its_warm_start(rng, name):
    learner = LEARNERS[name](rng)
    arms = np.array([[0.1, 0.1, 0, 1.6], [0.9, 0.9, 0, 0]])  # the first pays
    assert arms[0] @ WARM_START < arms[1] @ WARM_START
    for arm in rng.integers(2, size=1500):
        learner.learn(arms[arm], 1.0 - 2 * arm)
    paying, idle = learner.score(arms)
    assert paying > idle + 0.5


def test_fomaml_adapts_within_a_level_and_moves_its_meta_weights_after_it(rng):
    learner, plain = Fomaml(rng, eta=0.3), Reinforce(rng)
    clicks, rewards = rng.random((10, 4)), rng.choice([-1, 1], 10)
    for f, reward in zip(clicks, rewards):
        learner.learn(f, reward)
        plain.learn(f, reward)
    assert np.array_equal(learner.w, plain.w)
    assert np.array_equal(learner.meta, WARM_START)
    learner.end_level()
    s = logistic(clicks @ WARM_START)
    assert learner.meta == pytest.approx(WARM_START + 0.3 * (rewards * s * (1 - s)) @ clicks / 10)
    assert np.array_equal(learner.w, learner.meta)


def test_learners_split_their_ranking_evenly(rng):
    f = rng.random((20, 4))
    groups = Reinforce(rng).groups(None, f)
    assert groups[np.argsort(-f @ WARM_START)].tolist() == np.repeat(range(5), 4).tolist()


def test_heuristic_groups():
    frame = np.zeros((64, 64), int)
    frame[10:12, 10:42], frame[20:24, 10:14], frame[30, 10:14], frame[40, 10], frame[63, :30] = 6, 5, 9, 2, 8
    segments = segment(frame)
    groups = Heuristic(None).groups(segments, features(segments))
    assert groups[segments.labels[[10, 20, 30, 40, 63], 10]].tolist() == [0, 1, 2, 3, 4]
