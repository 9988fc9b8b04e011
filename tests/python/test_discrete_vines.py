"""Discrete variables, weights and missing values."""

import itertools
import pickle
import re

import numpy as np
import pytest

import isokern as ik
from copulas import (
    BASIC_FAMILIES,
    LATER_FAMILIES,
    later_pair,
    random_edges,
    random_pair,
    same_bits,
    vine_of_every_family,
)
from isokern.copula import Pair, Vine, pseudo_obs

CHAIN = Vine(
    3,
    [(0, 1, [], Pair("clayton", [3])), (1, 2, [], Pair("gumbel", [2], 90)), (0, 2, [1], Pair("frank", [2]))],
)


def in_levels(u, var_types, levels=5):
    """F(x) and F(x-) of variables whose levels are equally likely."""
    is_discrete = np.array(list(var_types)) == "d"
    values = np.where(is_discrete, np.ceil(u * levels) / levels, u)
    return np.column_stack([values, (np.ceil(u * levels) - 1)[:, is_discrete] / levels])


def test_pseudo_obs_gives_the_intervals_of_discrete_columns(wide_device):
    table = np.array([[2, 0.5, 7], [0, 0.1, 7], [2, 0.9, np.nan], [5, 0.3, 8]])
    wanted = [
        [0.75, 0.6, 2 / 3, 0.25, 0],
        [0.25, 0.2, 2 / 3, 0, 0],
        [0.75, 0.8, np.nan, 0.25, np.nan],
        [1, 0.4, 1, 0.75, 2 / 3],
    ]
    assert same_bits(pseudo_obs(table, var_types="dcd", device=wide_device), wanted)
    assert same_bits(pseudo_obs([3, 1], var_types="d", device=wide_device), [[1, 0.5], [0.5, 0]])


def test_the_density_is_a_rectangles_chance_over_its_area():
    rng = np.random.default_rng(1)
    low1, low2 = rng.uniform(0.05, 0.7, (2, 50))
    high1, high2 = low1 + 0.25, low2 + 0.2
    for pair in [later_pair(rng, family) for family in LATER_FAMILIES * 2] + [
        random_pair(rng, 0.5) for _ in range(25)
    ]:
        chance = pair.cdf(high1, high2) - pair.cdf(low1, high2) - pair.cdf(high1, low2) + pair.cdf(low1, low2)
        densities = {
            "dd": chance / (0.25 * 0.2),
            "dc": (pair.hfunc2(high1, high2) - pair.hfunc2(low1, high2)) / 0.25,
            "cd": (pair.hfunc1(high1, high2) - pair.hfunc1(high1, low2)) / 0.2,
        }
        for types, wanted in densities.items():
            vine = Vine(2, [(0, 1, [], pair)], var_types=types)
            got = np.exp(vine.log_pdf(np.column_stack([high1, high2, low1, low2])))
            assert got == pytest.approx(wanted, abs=1e-8), (pair, types)


def test_a_rare_combination_of_levels_keeps_its_digits():
    pair = Pair("gaussian", [0.95])
    got = Vine(2, [(0, 1, [], pair)], var_types="dd").log_pdf([[0.01, 1, 0, 0.99]], 1e-15)
    assert got == pytest.approx(np.log(Pair("gaussian", [-0.95]).cdf(0.01, 0.01) / 1e-4), rel=1e-10)
    assert got < -100


def test_the_chances_of_all_levels_add_up_to_one(wide_device):
    vine = Vine(3, CHAIN.edges(), var_types="ddd")
    rows = in_levels(np.array(list(itertools.product([0.1, 0.3, 0.5, 0.7, 0.9], repeat=3))), "ddd")
    assert np.exp(vine.log_pdf(rows, device=wide_device)).mean() == pytest.approx(1, abs=1e-8)


def test_discrete_models_agree_with_pyvinecopulib(library):
    peer = library("pyvinecopulib")
    rng = np.random.default_rng(2)
    edges = [
        (*edge[:3], later_pair(rng, family))
        for edge, family in zip(random_edges(rng, 4, 2), LATER_FAMILIES, strict=False)
    ]
    ours = Vine(4, edges, var_types="dcdd")
    theirs = peer.Vinecop.from_json(ours.to_json())
    # Before 1.0 it forgets the count of discrete variables when it loads a model, its own too.
    theirs.var_types = ours.var_types
    u = in_levels(ours.sample(200), "dcdd", 3)
    # Before 1.0 it takes intervals below 0.005 for points.
    assert np.quantile(np.abs(np.log(theirs.pdf(u)) - ours.log_pdf(u)), 0.9) < 1e-7
    upper_ends = ours.rosenblatt(u, randomize_discrete=False)
    assert np.quantile(np.abs(theirs.rosenblatt(u, randomize_discrete=False) - upper_ends), 0.9) < 1e-7
    for copy in (Vine.from_json(theirs.to_json()), pickle.loads(pickle.dumps(ours))):
        assert (copy.var_types, copy.edges()) == (list("dcdd"), ours.edges())


def test_discrete_rows_are_the_same_on_every_device_and_in_both_layouts(wide_device):
    vine = vine_of_every_family(2, "dcddcd")
    u = in_levels(vine.sample(41), vine.var_types)
    u[3, 6], u[5, 7] = np.nan, u[5, 2] + 0.1
    expanded = np.column_stack([u[:, :6], np.insert(u[:, 6:], [1, 3], 0.5, axis=1)])
    for work in (vine.log_pdf, vine.rosenblatt):
        wanted = work(u, device="serial")
        assert same_bits(work(expanded, device=wide_device), wanted)
        assert np.isnan(wanted.reshape(41, -1)).all(axis=1).nonzero()[0].tolist() == [3, 5]
    assert same_bits(vine.log_pdf(u[7:8]), vine.log_pdf(u)[7:8])


def test_the_rosenblatt_transform_of_levels_is_uniform():
    vine = Vine(2, CHAIN.truncated(1).edges()[:1], var_types="dd")
    u = in_levels(vine.sample(20_000), "dd", 3)
    w = vine.rosenblatt(u)
    assert np.abs(np.sort(w, axis=0) - np.linspace(0, 1, 20_000)[:, None]).max() < 0.015
    assert abs(np.corrcoef(w.T)[0, 1]) < 0.03
    assert not same_bits(vine.rosenblatt(u, seed=2), w)


def test_a_discrete_fit_finds_the_copulas_and_beats_pyvinecopulib(library):
    peer = library("pyvinecopulib")
    u = in_levels(CHAIN.sample(1500), "ddc", 8)
    vine = Vine.fit(u, "bic", var_types="ddc")
    assert vine.fitted.log_likelihood == vine.log_likelihood(u)
    assert sum(edge.pair.fitted.log_likelihood for edge in vine.edges()) == pytest.approx(
        vine.log_likelihood(u)
    )
    taus = {frozenset(edge[:2]): edge.pair.tau for edge in vine.edges()[:2]}
    assert taus == pytest.approx({frozenset([0, 1]): 0.6, frozenset([1, 2]): -0.5}, abs=0.03)
    controls = peer.FitControlsVinecop([peer.clayton, peer.gumbel, peer.frank])
    theirs = peer.Vinecop.from_data(u, var_types=list("ddc"), controls=controls)
    assert (
        vine.fitted.bic
        <= theirs.npars * np.log(1500) - 2 * Vine.from_json(theirs.to_json()).log_likelihood(u) + 1e-3
    )
    pair = Pair.fit(u[:, 0], u[:, 1], left_limits=u[:, 3:].T, criterion="bic")
    assert (pair.family, pair.parameters) == ("clayton", pytest.approx([3], rel=0.1))
    student = in_levels(Vine(2, [(0, 1, [], Pair("student", [-0.7, 3]))]).sample(5000), "dd", 10)
    assert Vine.fit(student, var_types="dd").edges()[0].pair.parameters == pytest.approx((-0.7, 3), rel=0.15)


def test_a_data_frame_keeps_the_names_of_its_left_limits(library):
    table = library("pandas").DataFrame(np.floor(CHAIN.sample(300) * [4, 1e9, 3]), columns=list("abc"))
    u = pseudo_obs(table, var_types="dcd")
    assert list(u) == ["a", "b", "c", "a_left", "c_left"]
    vine = Vine.fit(u, var_types="dcd", families="frank")
    assert vine.names == list(vine.rosenblatt(u)) == list("abc")
    assert vine.log_likelihood(u.iloc[:, ::-1]) == vine.fitted.log_likelihood


def test_whole_weights_count_as_repeated_rows():
    u = CHAIN.sample(400)
    counts = np.random.default_rng(3).permutation(np.repeat([1, 1, 1, 5], 100))
    weighted = Vine.fit(u, weights=counts / 7, families=["clayton", "gumbel", "frank"])
    repeated = Vine.fit(np.repeat(u, counts, axis=0), families=["clayton", "gumbel", "frank"])
    for ours, theirs in zip(weighted.edges(), repeated.edges(), strict=True):
        assert ours[:3] == theirs[:3]
        assert ours.pair.parameters == pytest.approx(theirs.pair.parameters, rel=1e-5)
    assert 2 * weighted.fitted.log_likelihood == pytest.approx(repeated.fitted.log_likelihood)
    assert Vine.fit(u, weights=np.full(400, 3)).to_json() == Vine.fit(u).to_json()
    assert Vine.fit(u, weights=counts == 1).edges() == Vine.fit(u[counts == 1]).edges()


def test_a_series_of_weights_is_matched_by_label(library):
    pandas = library("pandas")
    days = pandas.date_range("2020-01-01", periods=201)
    u = pandas.DataFrame(CHAIN.sample(200), days[1:])
    weights = pandas.Series(0.98 ** np.arange(201), days)
    for fit in (
        lambda w: Vine.fit(u, families="frank", weights=w).edges(),
        lambda w: Pair.fit(u[0], u[1], families="frank", weights=w),
    ):
        wanted = fit(weights.to_numpy()[1:])
        assert fit(weights[::-1]) == fit(weights[1:]) == wanted != fit(weights.to_numpy()[:0:-1])
        for other, saying in (
            (weights[2:], "lack the row 2020-01-02"),
            (weights[1:].reset_index(drop=True), "lack the row"),
            (pandas.concat([weights, weights]), "labels repeat"),
        ):
            with pytest.raises(ik.InvalidArgument, match=saying):
                fit(other)
    with pytest.raises(ik.InvalidArgument, match="do not ascend"):
        Vine.fit(u.to_numpy(), weights=weights[:0:-1])


def test_weights_choose_the_trees_too():
    first, second = (
        Vine(3, [(0, k, [], Pair("frank", [9])), (1, 2, [], Pair("frank", [3]))]).sample(300, k)
        for k in (1, 2)
    )
    for k in (1, 2):
        weights = np.repeat([1, 0.01] if k == 1 else [0.01, 1], 300)
        edges = Vine.fit(np.vstack([first, second]), weights=weights, truncation=1, families="frank").edges()
        assert {0, k} in [set(edge[:2]) for edge in edges]


def test_an_edge_uses_all_its_complete_rows(library):
    peer = library("pyvinecopulib")
    u = CHAIN.sample(600)
    u[np.random.default_rng(4).random(u.shape) < 0.2] = np.nan
    vine = Vine.fit(u, families=["clayton", "gumbel", "frank"])
    for first, second, given, pair in vine.edges():
        rows = u[~np.isnan(u[:, [first, second, *given]]).any(axis=1)]
        assert pair.fitted.observations == len(rows)
        assert given or pair == Pair.fit(
            rows[:, first], rows[:, second], families=["clayton", "gumbel", "frank"]
        )
    weights = np.linspace(0.1, 2, 600)
    controls = peer.FitControlsVinecop([peer.frank], weights=weights, preselect_families=False)
    wanted = peer.Vinecop.from_data(u, controls=controls).loglik()
    assert Vine.fit(u, families="frank", weights=weights).fitted.log_likelihood == pytest.approx(
        wanted, abs=1e-3
    )


def test_columns_that_hardly_overlap_are_independent():
    u = CHAIN.sample(100)[:, :2].copy()
    u[:50, 0] = u[54:, 1] = np.nan
    with pytest.warns(UserWarning, match="fewer than 10 complete rows"):
        assert Vine.fit(u).edges()[0].pair == Pair()
    u[50:, 1] = np.nan
    with pytest.warns(UserWarning, match="joins u1 and u2"):
        assert Pair.fit(*u.T, families="tll") == Pair()


def test_heavy_ties_are_no_dependence_beside_weights_and_gaps():
    rng = np.random.default_rng(5)
    table = rng.exponential(size=(2000, 2)) * (rng.random((2000, 2)) < 0.1)
    assert Pair.fit(*pseudo_obs(table).T, weights=rng.random(2000)) == Pair()
    table[rng.random(table.shape) < 0.1] = np.nan
    assert Pair.fit(*pseudo_obs(table).T) == Pair()
    losses = np.maximum(CHAIN.sample(2000), 0.4)
    losses[rng.random(losses.shape) < 0.1] = np.nan
    vine = Vine.fit(pseudo_obs(losses), families=["clayton", "gumbel", "frank"])
    assert vine.var_types == list("ccc")
    assert sorted(edge.pair.tau for edge in vine.edges()[:2]) == pytest.approx([-0.5, 0.6], abs=0.05)


def test_such_fits_are_the_same_on_every_device(wide_device):
    rng = np.random.default_rng(6)
    table = np.floor(CHAIN.sample(150) * [4, 1e9, 1e9])
    table[rng.random(table.shape) < 0.1] = np.nan
    u, weights = pseudo_obs(table, var_types="dcc"), rng.random(150)
    for families in (BASIC_FAMILIES, ["tawn"], ["tll"]):
        fits = [
            Vine.fit(u, var_types="dcc", weights=weights, families=families, device=each)
            for each in (wide_device, "serial")
        ]
        assert fits[0].to_json() == fits[1].to_json()


@pytest.mark.parametrize(
    ("work", "saying"),
    [
        (lambda u: Vine.fit(u, var_types="dcc"), "4 columns, not the shape (20, 3); the left limits"),
        (
            lambda u: Vine(3, [], var_types="dcc").log_pdf(u),
            "4 columns, not the shape (20, 3); the left limits",
        ),
        (lambda u: Vine.fit(np.sort(u), var_types="dc"), "the left limit of column 0 is"),
        (lambda u: Vine.fit(u, var_types="cxc"), 'unknown variable type "x"'),
        (lambda u: Vine(3, [], var_types="dd"), "3 variables cannot have 2 var_types"),
        (lambda u: pseudo_obs(u, var_types="d"), "3 columns cannot have 1 var_types"),
        (lambda u: Vine.fit(u, weights=np.ones(3)), "each of the 20 rows, not of the shape (3,)"),
        (lambda u: Vine.fit(u, weights=np.arange(20) - 1), "the weight of row 0 is -1"),
        (lambda u: Vine.fit(u, weights=np.full(20, np.nan)), "the weight of row 0 is nan"),
        (lambda u: Vine.fit(u, weights=np.zeros(20)), "2 rows with a weight above 0, not 0"),
        (lambda u: Pair.fit(u[:, 0], u[:, 1], left_limits=[u[:5, 0], None]), "same length"),
    ],
)
def test_bad_arguments_are_named(work, saying):
    with pytest.raises(ik.InvalidArgument, match=re.escape(saying)):
        work(CHAIN.sample(20))
