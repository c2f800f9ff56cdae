import numpy as np
import pytest
from scipy import stats

import bayesmove as bm
from bayesmove.checks import animals
from bayesmove.observations.select import select
from tests.synthetic import track


@pytest.mark.parametrize(
    ("walk", "parameters", "heavy_tail", "runs"),
    [
        ("mixed_population", {}, True, True),
        ("crw_population", {}, False, True),
        ("levy", {"mu": 2}, False, False),
        ("composite_crw", {}, False, False),
        ("brownian", {}, False, False),
    ],
)
def test_what_forty_animals_explain(walk, parameters, heavy_tail, runs):
    found = [
        animals.animal_effects(
            select(track(walk, 100, animals=40, seed=seed, **parameters).steps())
        )
        for seed in range(20)
    ]
    assert sum(each[1:] == (heavy_tail, runs) for each in found) >= 18


def test_counts_act_as_repeats_in_the_rank_test():
    rng = np.random.default_rng(0)
    values, count, animal = rng.integers(1, 6, (3, 40))
    groups = [np.repeat(values[animal == a], count[animal == a]) for a in set(animal)]
    found = animals._kruskal_wallis(values * 1.0, count * 1.0, animal)
    assert found == pytest.approx(stats.kruskal(*groups).pvalue)


def test_both_statistics_are_standard_within_animals_that_differ():
    rng, animal = np.random.default_rng(0), np.repeat(np.arange(30), 20)
    lengths = rng.exponential(1 + animal, (400, 600))
    spread = [animals._overdispersion(each, np.ones(600), animal) for each in lengths]
    serial = [animals._serial(each, np.arange(600) % 20 == 0, animal) ** 2 for each in lengths]
    assert (np.mean(spread), np.std(spread), np.mean(serial)) == pytest.approx((0, 1, 1), abs=0.2)


def test_a_power_law_made_by_pooling_is_not_a_levy_walk():
    rng, animal = np.random.default_rng(0), np.repeat(np.arange(400), 10)
    # Exponentials whose rates are exponential have a tail of exponent 2.
    lengths = rng.exponential(1 / rng.exponential(1, 400)[animal])
    options = {"xmin": 10, "models": "power_law,exponential"}
    assert bm.compare(lengths, **options).verdict.model == "power_law"
    verdict = bm.compare(bm.Values(lengths, animals=animal), **options).verdict
    assert (verdict.explained_by, verdict.levy) == ("animals", "undecided")


def test_an_hmm_that_mistakes_animals_for_states_is_not_said_to_switch():
    tracks = track("mixed_population", 60, animals=10)
    verdict = bm.compare(tracks, models="mixture,hmm", sampler="importance").verdict
    assert (verdict.model, verdict.explained_by) == ("hmm", "animals")
    assert "come in runs" not in verdict.text


def test_values_of_no_known_animal_are_tested_as_one_more():
    values = bm.Values(np.arange(1.0, 31), animals=np.repeat(["a", "b", None], 10))
    assert animals.animal_effects(select(values)).differ
