"""Seeded simulations: intervals cover, and guarantees hold."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, norm

from core.errors import InputError
from core.scoring import calibration, novelty, operating, review, uncertainty
from core.scoring.thresholds import Goal, choose
from tests.scoring import simulation

IMAGES = 20_000
EVERY = np.arange(IMAGES)


def coverage(matches, draw, trials):
    """How often each figure's interval holds its value on the whole population. `draw` gives images and their units."""
    outcomes = operating.Outcomes.of(matches, EVERY)
    true = simulation.figures(matches, outcomes, EVERY, np.ones((IMAGES, 2), np.int16))
    rng, held = np.random.default_rng(1), []
    for trial in range(trials):
        images, units = draw(rng)
        draws = simulation.figures(
            matches, outcomes, images, uncertainty.draw_weights(units, resamples=300, seed=trial)
        )
        bounds = {name: uncertainty.bounds(each) for name, each in draws.items()}
        held.append({name: low <= true[name][0] <= high for name, (low, high) in bounds.items()})
    return pd.DataFrame(held).mean()


@pytest.mark.parametrize("categories", [3, 20, 65])
def test_intervals_cover_the_truth_at_200_images(categories):
    def draw(rng):
        return np.sort(rng.choice(IMAGES, 200, replace=False)), np.arange(200)

    shares = coverage(simulation.population(IMAGES, categories), draw, 500)
    assert shares.between(0.92, 0.98).all(), shares


def test_resampling_by_site_covers_where_resampling_by_image_does_not():
    matches = simulation.population(IMAGES, site_size=10)

    def sites(rng):
        return (np.sort(rng.choice(IMAGES // 10, 60, replace=False))[:, None] * 10 + np.arange(10)).ravel()

    assert 0.92 <= coverage(matches, lambda rng: (sites(rng), np.arange(600) // 10), 150)["recall"] <= 0.98
    assert coverage(matches, lambda rng: (sites(rng), np.arange(600)), 60)["recall"] < 0.85


def test_a_share_of_0_or_1_gets_the_exact_binomial_bound():
    row = uncertainty.with_bounds({"recall": np.ones(9), "over_commit": np.zeros(9), "mean_depth": np.ones(9)}, 8)
    assert (row["recall_low"], row["recall_high"]) == pytest.approx(binomtest(8, 8).proportion_ci())
    assert (row["over_commit_low"], row["over_commit_high"]) == pytest.approx(binomtest(0, 8).proportion_ci())
    assert row["mean_depth_low"] == row["mean_depth_high"] == 1


def covered(draws_of, true):
    """`draws_of` makes a sample of 200 images with three specimens each, and resamples it."""
    rng, weights, held = np.random.default_rng(0), uncertainty.draw_weights(np.arange(200)), []
    for _ in range(1000):
        low, high = uncertainty.bounds(draws_of(rng, np.arange(600) // 3, weights))
        held.append((low <= true) & (true <= high))
    return np.mean(held, axis=0)


@pytest.mark.parametrize("power", [1, 1.2, 2])
def test_the_calibration_errors_interval_covers_even_where_the_true_error_is_0(power):
    def draws_of(rng, images, weights):
        stated = rng.beta(5, 1, 600)
        return calibration.resampled_error(stated, rng.random(600) < stated**power, 15, images, weights)

    assert 0.92 <= covered(draws_of, 5 / 6 - 5 / (5 + power)) <= 0.98  # the mean of p**k is 5 / (5 + k)


def test_novelty_intervals_cover():
    def draws_of(rng, images, weights):
        scores = rng.normal(size=200)[images] * 0.6 + rng.normal(size=600) * 0.8
        draws = novelty.resampled(scores[:360] + 1.5, scores[360:], images[:360], images[360:], weights)
        return np.array(list(draws.values()))

    shares = covered(draws_of, [norm.cdf(1.5 / 2**0.5), norm.sf(1.5 + norm.ppf(0.05))])
    assert ((shares >= 0.92) & (shares <= 0.98)).all(), shares


@pytest.fixture(scope="module")
def outcomes():
    return operating.Outcomes.of(simulation.population(400), np.arange(400))


@pytest.mark.parametrize(
    "goal", [Goal("false_alarms", 0.2, True), Goal("false_alarms", 0.6, True, 2), Goal("recall", 0.6, True)]
)
def test_the_guaranteed_thresholds_mean_held_out_loss_is_within_alpha(outcomes, goal):
    alpha = 1 - goal.value if goal.aim == "recall" else goal.value
    rng, losses = np.random.default_rng(0), []
    # Each of 250 partings is used both ways round, which cancels most of the simulation's own noise.
    partings = [rng.permutation(400) for _ in range(250)]
    for order in [*partings, *(order[::-1] for order in partings)]:
        conf = choose(outcomes.within(order[:200]), goal).conf
        held_out = outcomes.within(order[200:])
        if goal.aim == "recall":
            losses.append(1 - pd.Series(held_out.specimen_score >= conf).groupby(held_out.specimen_image).mean().mean())
        else:
            losses.append(
                np.bincount(held_out.box_image[held_out.box_score >= conf]).clip(max=goal.loss_bound).sum() / 200
            )
    # Not wastefully strict either: the method is tight to within 2 B / (n + 1).
    assert alpha - 2 * goal.loss_bound / 201 <= np.mean(losses) <= alpha


def test_too_few_images_get_the_number_that_it_would_take(outcomes):
    goal = Goal("false_alarms", 0.2, guarantee=True)
    choice = choose(outcomes.within(np.arange(10)), goal)
    assert (choice.conf, choice.images_needed) == (None, 24)  # 5 / (24 + 1) <= 0.2
    assert choose(outcomes.within(np.arange(23)), goal).conf is None
    assert "no more than 5" in choose(outcomes.within(np.arange(24)), goal).promise
    hopeless = choose(outcomes, Goal("recall", 0.99, guarantee=True))
    assert (hopeless.conf, hopeless.images_needed) == (None, None)
    assert "more images would not help" in hopeless.reason


@pytest.mark.parametrize("on_grid", [False, True])
def test_a_plain_choice_is_the_best_that_trying_every_threshold_finds(outcomes, on_grid):
    scores = np.arange(1001) / 1000 if on_grid else np.r_[outcomes.box_score, outcomes.specimen_score]
    every = pd.DataFrame([operating.at(outcomes, conf) for conf in scores[~np.isnan(scores)]])

    def at(*goal):
        return operating.at(outcomes, choose(outcomes, Goal(*goal), on_grid=on_grid).conf)

    assert at("false_alarms", 0.3)["false_alarms_per_image"] <= 0.3
    assert at("false_alarms", 0.3)["recall"] == every.query("false_alarms_per_image <= 0.3")["recall"].max()
    assert at("recall", 0.6)["recall"] >= 0.6
    assert at("recall", 0.6)["false_alarms"] == every.query("recall >= 0.6")["false_alarms"].min()
    assert at("precision", 0.8)["recall"] == every.query("precision >= 0.8")["recall"].max()
    assert at("f1")["f1"] == every["f1"].max()


@pytest.mark.parametrize(
    "goal",
    [
        ("recall", 90),
        ("false_alarms", -1),
        ("false_alarms", float("nan")),
        ("precision", 0.9, True),
        ("false_alarms", 6, True, 5),
    ],
)
def test_a_goal_that_means_nothing_is_refused(goal):
    with pytest.raises(InputError):
        Goal(*goal)


def test_true_precision_from_a_random_sample_covers():
    rng = np.random.default_rng(0)
    verdicts = np.where(np.arange(2000) < 600, "real", "false_alarm")  # the most confident are the real ones
    held = []
    for seed in rng.integers(2**48, size=400):
        sample = verdicts[review.random_order(np.arange(2000), int(seed))[:60]].tolist()
        estimate = review.true_precision(1000, 2000, sample)
        held.append(estimate.low <= 1600 / 3000 <= estimate.high)
    assert 0.92 <= np.mean(held) <= 0.98
    whole = review.true_precision(1000, 2000, verdicts.tolist())
    assert (whole.low, whole.precision, whole.high) == pytest.approx([1600 / 3000] * 3)
