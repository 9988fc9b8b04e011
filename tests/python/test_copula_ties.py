"""Fits of columns with heavy ties."""

import numpy as np
import pytest

import isokern as ik
from copulas import BASIC_FAMILIES
from isokern.copula import Pair, Vine, pseudo_obs

MARGINS = {
    "mostly zeros": lambda u: np.maximum(-np.log(10 * (1 - u)), 0),
    "zeros in the middle": lambda u: np.where(abs(u - 0.5) > 0.4, np.log(u / (1 - u)), 0),
    "capped": lambda u: np.minimum(u, 0.85),
    "two levels": lambda u: (u > 0.7).astype(int),
    "five levels": lambda u: np.floor(5 * u),
}


def table_of(margins, pair, rows=2000, seed=1):
    return MARGINS[margins](Vine(2, [(0, 1, [], pair)]).sample(rows, seed))


def correlations(table):
    return np.corrcoef(table.T)[np.triu_indices(table.shape[1], 1)]


@pytest.mark.parametrize("margins", MARGINS)
def test_ties_are_not_taken_for_dependence(margins):
    pairs = [Pair.fit(*pseudo_obs(table_of(margins, Pair(), seed=seed)).T) for seed in range(12)]
    # Chance alone shows dependence in a few tables of a hundred.
    assert sum(pair != Pair() for pair in pairs) <= 1
    assert max(abs(pair.tau) for pair in pairs) < 0.1


def test_the_value_at_risk_of_independent_losses(library):
    losses = library("pandas").DataFrame(table_of("mostly zeros", Pair(), 20_000), columns=["fire", "flood"])
    vine = Vine.fit(pseudo_obs(losses))
    assert vine.edges()[0].pair == Pair()
    totals = vine.sample(200_000, margins=losses).sum(axis=1)
    assert totals.quantile(0.99) == pytest.approx(losses.sum(axis=1).quantile(0.99), rel=0.03)


@pytest.mark.parametrize("margins", MARGINS)
@pytest.mark.parametrize("rho", [-0.6, 0.4, 0.9, 0.9999])
def test_ties_hide_no_dependence(margins, rho):
    table = table_of(margins, Pair("gaussian", [rho]))
    vine = Vine.fit(pseudo_obs(table))
    assert vine.edges()[0].pair.tau * rho > 0
    assert correlations(vine.sample(50_000, margins=table)) == pytest.approx(correlations(table), abs=0.1)


def chance_that_both_pass(pair, level):
    u = np.linspace(level, 1, 2001)[1::2]
    return (1 - level) * np.mean(1 - pair.hfunc1(u, np.full_like(u, level)))


@pytest.mark.parametrize("floor", [-0.84, 0, 1.28])
def test_the_joint_tail_above_a_floor(floor):
    normal = np.random.default_rng(0).standard_normal((5000, 2)) @ [[1, 0.7], [0, 0.51**0.5]]
    pair = Pair.fit(*pseudo_obs(np.maximum(normal, floor)).T)
    assert pair.family == "gaussian"
    assert pair.tau == pytest.approx(0.494, abs=0.04)
    assert chance_that_both_pass(pair, 0.99) == pytest.approx(0.00267, rel=0.15)


TIES = {
    "floor": lambda u: np.maximum(u, 0.2),
    "cap": lambda u: np.minimum(u, 0.7),
    "levels": MARGINS["five levels"],
    "one column": lambda u: np.column_stack([np.floor(3 * u[:, 0]), u[:, 1:]]),
}


@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize(
    "truth",
    [
        Pair("gaussian", [-0.7]),
        Pair("student", [0.7, 3]),
        Pair("clayton", [1]),
        Pair("gumbel", [2]),
        Pair("gumbel", [2], 90),
        Pair("frank", [6]),
    ],
    ids=repr,
)
def test_ties_hide_no_family(ties, truth):
    pair = Pair.fit(*pseudo_obs(TIES[ties](Vine(2, [(0, 1, [], truth)]).sample(5000))).T)
    assert (pair.family, pair.rotation) == (truth.family, truth.rotation)
    assert pair.tau == pytest.approx(truth.tau, abs=0.025)


@pytest.mark.parametrize("ties", TIES)
def test_ties_hide_no_family_of_a_vine(ties):
    truth = {
        (0, 1): Pair.from_tau("gumbel", 0.6),
        (1, 2): Pair.from_tau("frank", 0.6),
        (0, 2): Pair.from_tau("gumbel", 0.25),
    }
    u = Vine(3, [(*ends, [1] if ends == (0, 2) else [], pair) for ends, pair in truth.items()]).sample(5000)
    # Gumbel's family lies within three of the later ones, which AIC may prefer by chance.
    for edge in Vine.fit(pseudo_obs(TIES[ties](u)), families=BASIC_FAMILIES).edges():
        pair = truth[tuple(sorted(edge[:2]))]
        assert (edge.pair.family, edge.pair.rotation) == (pair.family, 0)
        assert edge.pair.tau == pytest.approx(pair.tau, abs=0.025)


def test_every_family_fits_ranges_alike_on_every_device(wide_device):
    normal = np.random.default_rng(2).standard_normal((400, 4))
    ranks = pseudo_obs(np.maximum(normal[:, 1:] + normal[:, :1], 0))
    for families in ["student"], ["gaussian"], ["clayton", "gumbel", "frank", "joe"]:
        vine = Vine.fit(ranks, families=families, device=wide_device)
        assert vine.to_json() == Vine.fit(ranks, families=families, device="serial").to_json()


def test_what_ties_leave_open():
    assert Pair.fit(*pseudo_obs(table_of("two levels", Pair("gumbel", [2]))).T).family == "gaussian"
    table = table_of("mostly zeros", Pair("gaussian", [-0.8]))
    assert not table.all(axis=1).any()
    assert Pair.fit(*pseudo_obs(table).T).tau == pytest.approx(-0.59, abs=0.15)


def test_losses_that_exclude_each_other():
    rng = np.random.default_rng(0)
    table = np.eye(4)[rng.integers(4, size=2000), :3] * rng.exponential(size=(2000, 3))
    vine = Vine.fit(pseudo_obs(table))
    assert correlations(vine.sample(50_000, margins=table)) == pytest.approx(correlations(table), abs=0.1)


def test_a_vine_of_tied_and_untied_columns(wide_device):
    strong, weak = Pair("frank", [6]), Pair("frank", [-3])
    edges = [
        (0, 1, [], strong),
        (1, 2, [], strong),
        (2, 3, [], Pair()),
        (0, 2, [1], weak),
        (1, 3, [2], Pair()),
    ]
    u = Vine(4, edges).sample(1500)
    table = np.column_stack([u[:, 0], np.floor(3 * u[:, 1]), u[:, 2] > 0.5, MARGINS["mostly zeros"](u[:, 3])])
    ranks = pseudo_obs(table)
    vine = Vine.fit(ranks, families=["indep", "frank"], device=wide_device)
    assert ik.last_device().startswith(wide_device)
    assert vine.to_json() == Vine.fit(ranks, families=["indep", "frank"], device="serial").to_json()
    assert [edge.pair for edge in vine.edges() if 3 in edge[:2]] == [Pair()] * 3
    assert correlations(vine.sample(50_000, margins=table)) == pytest.approx(correlations(table), abs=0.06)
    assert vine.fitted.log_likelihood == vine.log_likelihood(ranks)
    total = sum(edge.pair.fitted.log_likelihood for edge in vine.edges())
    assert total == pytest.approx(vine.fitted.log_likelihood, rel=1e-9)


def test_a_family_that_is_asked_for_gets_its_parameter():
    u1, u2 = pseudo_obs(table_of("two levels", Pair("gaussian", [0.6]), 4000)).T
    pair = Pair.fit(u1, u2, families="gaussian")
    assert pair.parameters[0] == pytest.approx(0.6, abs=0.05)
    assert pair.fitted.log_likelihood == ik.sum(pair.log_pdf(u1, u2, 1e-10))
    assert Pair.fit(u1, u2, families="indep") == Pair()
    assert abs(Pair.fit(u1, u2[::-1], families="student").tau) < 0.1
