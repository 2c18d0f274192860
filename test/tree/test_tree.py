import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from ltree_ros import InputError, LearningTree, TreeOptions
from ltree_ros.tree.conditional import search


def curved(count=3000, width=3, seed=0):
    rng = np.random.default_rng(seed)
    stimuli = rng.uniform(-2, 2, (count, width))
    responses = np.column_stack([np.sin(stimuli[:, 0]), stimuli[:, 0] * stimuli[:, -1]])
    return stimuli, responses + rng.normal(0, 0.05, responses.shape)


def scipy_log_terms(tree, points, axes):
    parts = zip(tree.shares, tree.means, tree.covariances, strict=True)
    return np.array(
        [
            np.log(share)
            + stats.multivariate_normal(mean[axes], cov[np.ix_(axes, axes)]).logpdf(points)
            for share, mean, cov in parts
        ]
    )


def test_density_equals_scipys_for_the_same_mixture():
    stimuli, responses = curved()
    tree = LearningTree.grow(stimuli, responses)
    terms = scipy_log_terms(tree, np.hstack([stimuli, responses])[:50], range(5))
    assert tree.leaf_count > 32
    assert tree.log_density(stimuli[:50], responses[:50]) == pytest.approx(
        special.logsumexp(terms, axis=0)
    )


@pytest.mark.parametrize("stimulus", [[0.3, -1.0, 0.5], [0.3, np.nan, 0.5], [np.nan] * 2 + [1.0]])
def test_samples_follow_scipys_conditional_mixture(stimulus):
    tree = LearningTree.grow(*curved(), options=TreeOptions(pruning=0))
    known = np.flatnonzero(~np.isnan(stimulus))
    given_part = np.array(stimulus)[known]
    shares = special.softmax(scipy_log_terms(tree, given_part, known))
    samples = tree.sample(np.tile(stimulus, (4000, 1)), np.random.default_rng(1))
    for axis in (3, 4):
        leaves = []
        for mean, cov in zip(tree.means, tree.covariances, strict=True):
            gain = np.linalg.solve(cov[np.ix_(known, known)], cov[known, axis])
            spread = np.sqrt(cov[axis, axis] - gain @ cov[known, axis])
            leaves.append((mean[axis] + gain @ (given_part - mean[known]), spread))
        centres, spreads = np.transpose(leaves)
        quantiles = stats.norm.cdf(samples[:, [axis - 3]], centres, spreads) @ shares
        assert stats.kstest(quantiles, "uniform").pvalue > 0.001


@given(st.integers(0, 1000), st.integers(1, 6), st.sampled_from([1e-6, 1e-3, 0.2]))
def test_the_search_keeps_exactly_the_leaves_above_the_pruning_factor(seed, width, pruning):
    options = TreeOptions(leaf_size=12, pruning=pruning)
    tree = LearningTree.grow(*curved(1000, width, seed), options=options)
    stimulus = np.random.default_rng(seed).normal(0, 2, width)
    terms = scipy_log_terms(tree, stimulus, range(width))
    leaves = search(tree.given_stimulus, stimulus)[0]
    assert sorted(leaves) == list(np.flatnonzero(terms >= terms.max() + np.log(pruning)))


def test_a_root_holds_the_weighted_moments_blended_by_mean_reinforcement():
    stimuli, responses = curved(20_000)
    weights, decisions = np.random.default_rng(0).random(20_000), np.hstack([stimuli, responses])
    options = TreeOptions(depth=1, weight="polynomial", weight_power=2, exploration=3)
    tree = LearningTree.grow(stimuli, responses, weights, options, scale=1.0)
    trust = (weights @ weights / weights.sum()) ** 2
    blend = trust * np.cov(decisions.T, aweights=weights, bias=True) + (1 - trust) * 3 * np.eye(5)
    assert tree.means[0] == pytest.approx(np.average(decisions, axis=0, weights=weights))
    assert tree.covariances[0] == pytest.approx(blend, abs=1e-4)


def test_the_first_split_crosses_the_first_principal_component():
    rng = np.random.default_rng(0)
    decisions = rng.multivariate_normal([1, 2], [[3, -2], [-2, 2]], 2000)
    tree = LearningTree.grow(*decisions.T, options=TreeOptions(depth=2), scale=1.0)
    side = (decisions - decisions.mean(axis=0)) @ np.linalg.eigh(np.cov(decisions.T))[1][:, -1] > 0
    halves = sorted(decisions[half].mean(axis=0).tolist() for half in (side, ~side))
    assert np.array(sorted(tree.means.tolist())) == pytest.approx(np.array(halves), abs=1e-2)


def test_predict_picks_one_solution_and_sample_keeps_both():
    rng = np.random.default_rng(0)
    stimuli = rng.uniform(-1, 1, (2000, 2))
    tree = LearningTree.grow(stimuli, rng.choice([-1, 1], 2000) + rng.normal(0, 0.05, 2000))
    assert abs(tree.predict(stimuli)) == pytest.approx(1, abs=0.2)
    assert 0.3 < (tree.sample(stimuli, rng) > 0).mean() < 0.7


def test_predict_is_accurate_and_shaped_like_its_input():
    stimuli = np.linspace(0, 6, 2000)
    tree = LearningTree.grow(stimuli, np.sin(stimuli))
    assert tree.predict(stimuli)[:, 0] == pytest.approx(np.sin(stimuli), abs=0.02)
    assert tree.predict([1.0]).shape == (1,)
    assert tree.predict(np.empty((0, 1))).shape == (0, 1)


def test_missing_components_are_predicted_when_growing_and_responding():
    rng = np.random.default_rng(0)
    first = rng.uniform(-1, 1, 2000)
    stimuli = np.column_stack([first, 2 * first + 1])
    stimuli[::3, 1] = np.nan
    tree = LearningTree.grow(stimuli, -first)
    assert tree.complete([0.25, np.nan]) == pytest.approx([0.25, 1.5], abs=0.03)
    assert tree.predict([np.nan, 2.0]) == pytest.approx([-0.5], abs=0.03)


@given(st.integers(0, 1000), st.integers(1, 300), st.sampled_from([1e-12, 1.0, 1e12, 1e100]))
def test_degenerate_columns_and_scales_stay_finite_and_right(seed, count, scale):
    rng = np.random.default_rng(seed)
    base = rng.normal(size=count)
    stimuli = np.column_stack([base, base, np.full(count, 7.0), base * scale, 1e9 + base, 0 * base])
    responses = np.column_stack([3 * base / scale, np.full(count, -2.0)])
    tree = LearningTree.grow(stimuli, responses)
    predicted = tree.predict(stimuli)
    assert np.isfinite(tree.sample(stimuli * 1e30, rng)).all()
    assert np.isfinite(tree.log_density(stimuli, responses)).all()
    assert predicted[:, 0] * scale == pytest.approx(3 * base, abs=0.4)
    assert predicted[:, 1] == pytest.approx(-2)


def test_identical_decisions_make_one_leaf_and_unreinforced_ones_count_for_nothing():
    tree = LearningTree.grow(np.ones((500, 2)), [5.0] * 250 + [9.0] * 250, [1] * 250 + [0] * 250)
    assert tree.leaf_count == 1
    assert tree.predict([1, 1]) == pytest.approx([5])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, 2], [1]), "1 rows, but 2"),
        (([], []), "at least one"),
        (([1, np.inf], [1, 2]), r"stimuli\[1, 0\] is inf"),
        (([1, 2], [np.nan, 2]), r"responses\[0, 0\] is nan"),
        (([1, 2], [1, 2], [-1, 1]), "negative"),
        ((["a", "b"], [1, 2]), "not an array of numbers"),
        ((np.zeros((2, 5000)), [1, 2]), "limit is 1024"),
    ],
)
def test_bad_decisions_are_refused_with_the_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        LearningTree.grow(*arguments)
