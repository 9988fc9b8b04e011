"""Conditional and Sobol samples, the distribution function, and fits with a say in the structure."""

import itertools
import re
import signal
import time

import numpy as np
import pytest

import isokern as ik
from copulas import random_edges, same_bits, vine_of_every_family
from isokern.copula import Pair, Vine, pseudo_obs

NAMES = ["DAX", "SMI", "CAC", "FTSE"]


def gaussian_vine(seed, variables, trees=None):
    """And its correlation matrix."""
    rng = np.random.default_rng(seed)
    edges = [
        (*edge[:3], Pair("gaussian", [rng.uniform(-0.7, 0.7)]))
        for edge in random_edges(rng, variables, trees)
    ]
    vine = Vine(variables, edges)
    # In normal scores the inverse transform is linear.
    factor = ik.ndtri(vine.inverse_rosenblatt(ik.ndtr(np.eye(variables))))
    return vine, factor.T @ factor


@pytest.mark.parametrize("trees", [1, 2, 4])
def test_given_variables_have_the_exact_distribution_or_are_refused(trees):
    vine, matrix = gaussian_vine(trees, 5, trees)
    within_edges = {frozenset([*edge[:2], *edge.given]) for edge in vine.edges()}
    refused = {}
    for given in itertools.chain(*(itertools.combinations(range(5), count) for count in (1, 2, 3, 4))):
        values = dict(zip(given, (0.01, 0.9, 0.3, 0.6), strict=False))
        try:
            u = vine.sample(4096, given=values, qmc=True)
        except ik.InvalidArgument as error:
            refused[frozenset(given)] = str(error)
            continue
        assert (u[:, given] == list(values.values())).all()
        slopes = np.linalg.solve(matrix[np.ix_(given, given)], matrix[given, :])
        z = ik.ndtri(u)
        assert z.mean(axis=0) == pytest.approx(ik.ndtri(np.array(list(values.values()))) @ slopes, abs=0.003)
        assert np.cov(z.T) == pytest.approx(matrix - matrix[:, given] @ slopes, abs=0.01)
    assert refused
    for given, message in refused.items():
        assert "no exact distribution" in message
        assert len(given) > 1
        assert given not in within_edges
        offered = [frozenset(map(int, each.split(","))) for each in re.findall(r"{(.*?)}", message)]
        assert offered
        assert set(offered) <= within_edges
        if covering := [each for each in within_edges if each > given]:
            assert offered[0] > given
            assert len(offered[0]) == min(map(len, covering))


@pytest.mark.parametrize("variable", range(6))
def test_any_one_variable_of_any_vine_can_be_given(variable):
    vine = vine_of_every_family(3)
    u = vine.sample(1 << 16, qmc=True)
    near = u[np.abs(u[:, variable] - 0.2) < 0.02]
    assert vine.sample(2048, given={variable: 0.2}, qmc=True).mean(axis=0) == pytest.approx(
        near.mean(axis=0), abs=0.015
    )


def test_a_sample_with_options_depends_on_its_number_alone(wide_device):
    vine = Vine(4, random_edges(np.random.default_rng(1), 4), NAMES)
    for qmc in (False, True):
        whole = vine.sample(300, 5, given={"smi": 0.01}, qmc=qmc, device="serial")
        assert same_bits(vine.sample(200, 5, 100, given={1: 0.01}, qmc=qmc, device=wide_device), whole[100:])
    assert same_bits(
        vine.sample(64, 7, qmc=True, device=wide_device),
        vine.inverse_rosenblatt(ik.random.sobol((64, 4), seed=7)),
    )
    assert same_bits(vine.sample(3, given=dict.fromkeys(NAMES, 0.7)), np.full((3, 4), 0.7))


def test_independent_trees_do_not_stand_in_the_way():
    vine = Vine(3, [(0, 1, [], Pair()), (1, 2, [], Pair()), (0, 2, [1], Pair())])
    assert same_bits(vine.sample(9, given={0: 0.1, 2: 0.2})[:, 1], vine.sample(9)[:, 1])


@pytest.mark.parametrize("truncation", [1, 2, None])
def test_a_fit_can_allow_for_any_given_variables(truncation):
    u = gaussian_vine(7, 6)[0].sample(300)
    tied = pseudo_obs(np.maximum(u, 0.3))
    for table, given in [(u, [0, 5]), (u, [4, 1, 2]), (u, [5, 3, 1, 0]), (tied, [1, 5, 3])]:
        vine = Vine.fit(table, families="gaussian", truncation=truncation, given=given)
        assert set(vine.order[-len(given) :]) == set(given)
        assert (vine.sample(5, given=dict.fromkeys(given, 0.05))[:, given] == 0.05).all()
    assert Vine.fit(u, families="gaussian", names="abcdef", given="c").order[-1] == 2


def test_a_fit_keeps_a_given_structure(library):
    peer = library("pyvinecopulib")
    u = gaussian_vine(8, 5)[0].sample(400)
    structure = peer.RVineStructure.simulate(5, seeds=[3])
    theirs = peer.Vinecop.from_data(u, structure=structure, controls=peer.FitControlsVinecop([peer.gaussian]))
    other = Vine.from_json(theirs.to_json())
    for given in (
        structure,
        structure.matrix,
        structure.matrix.tolist(),
        other,
        [edge[:3] for edge in other.edges()],
    ):
        vine = Vine.fit(u, families="gaussian", structure=given)
        assert (vine.order, [edge[:3] for edge in vine.edges()]) == (
            other.order,
            [edge[:3] for edge in other.edges()],
        )
        assert vine.fitted.log_likelihood == pytest.approx(theirs.loglik(), abs=1e-3)
    longer = Vine.fit(u, families="gaussian", structure=other.truncated(1))
    assert longer.trees == 4
    assert {frozenset(edge[:2]) for edge in longer.edges()[:4]} == {
        frozenset(edge[:2]) for edge in other.edges()[:4]
    }
    assert Vine.fit(u, structure=other, truncation=2).trees == 2
    short = peer.DVineStructure([2, 5, 1, 3, 4], 2)
    by_matrix, by_json = (Vine.fit(u, families=peer.frank, structure=each) for each in (short.matrix, short))
    assert by_matrix.to_json() == by_json.to_json()


def test_edges_may_name_their_variables():
    vine = Vine(3, [("DAX", "smi", [], Pair("frank", [3])), (1, "CAC", [], Pair("joe", [2]))], NAMES[:3])
    assert vine.edges() == Vine(3, [(0, 1, [], Pair("frank", [3])), (1, 2, [], Pair("joe", [2]))]).edges()
    named = [("DAX", "SMI", []), ("DAX", "CAC", []), ("SMI", "CAC", ["DAX"])]
    first, second = (
        Vine.fit(vine.sample(99), families="frank", names=vine.names, structure=each).to_json()
        for each in (named, [(0, 1, []), (0, 2, []), (1, 2, [0])])
    )
    assert first == second


def test_a_family_may_be_an_enum(library):
    peer = library("pyvinecopulib")
    assert Pair(peer.clayton, [2]) == Pair.from_tau(peer.clayton, 0.5) == Pair("clayton", [2])
    u = gaussian_vine(8, 2)[0].sample(99)
    assert Pair.fit(*u.T, families=[peer.joe, "frank"]) == Pair.fit(*u.T, families=["joe", "frank"])
    with pytest.raises(TypeError, match="a name such as 'gaussian'"):
        Vine.fit(u, families=[1])


def test_the_distribution_function_is_the_share_of_samples_below(wide_device):
    pair = Pair("bb7", [2, 1], 90)
    vine = Vine(3, [(0, 1, [], pair), (1, 2, [], Pair("frank", [3]))])
    u = np.random.default_rng(2).random((30, 3))
    u[4, 1], u[5] = np.nan, (0.5, 0.5, 1.1)
    wanted = (vine.sample(500, 3, qmc=True)[None] <= u[:, None]).all(axis=2).mean(axis=1)
    wanted[4:6] = np.nan
    assert same_bits(vine.cdf(u, 500, 3, device=wide_device), wanted)
    u[:, 2] = 1
    assert vine.cdf(u[6:], device=wide_device) == pytest.approx(pair.cdf(*u[6:, :2].T), abs=0.002)


def test_risk_takes_stress_scenarios():
    vine = Vine(2, [(0, 1, [], Pair("clayton", [3]))], ["a", "b"]).with_margins(
        np.linspace([-1, -1], [1, 1], 999)
    )
    (found,) = ik.copula.risk(vine, [1, 1], 0.9, 1000, given={"a": 0.05}, qmc=True)
    losses = -vine.sample(1000, given={"a": 0.05}, qmc=True, margins=True).sum(axis=1)
    assert found.expected_shortfall == pytest.approx(np.sort(losses)[900:].mean())


def long_fit(rng):
    u = rng.random((200_000, 3))
    return lambda: Vine.fit(np.column_stack([u, 0.9 * u]), var_types="ddd")


def long_ranks(rng):
    table = rng.random((4_000_000, 6))
    return lambda: ik.copula.kendall_tau_matrix(table)


@pytest.mark.unsanitized
@pytest.mark.parametrize("prepare", [long_fit, long_ranks])
def test_ctrl_c_stops_long_work_within_a_second(prepare):
    work = prepare(np.random.default_rng(3))
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.4)
        start = time.monotonic()
        with pytest.raises(KeyboardInterrupt):
            work()
        assert time.monotonic() - start < 1.4
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


PATH = [(k, k + 1, [], Pair("frank", [3])) for k in range(3)]


@pytest.mark.parametrize(
    ("work", "saying"),
    [
        (
            lambda vine: vine.sample(1, given={"DAX": 0.1, "CAC": 0.1}),
            'no exact distribution given "DAX" and "CAC"',
        ),
        (
            lambda vine: vine.sample(1, given={"DAX": -0.03}),
            '"DAX" must be given a probability between 0 and 1',
        ),
        (lambda vine: vine.sample(1, given={"DAX": np.nan}), "not nan"),
        (lambda vine: vine.sample(1, given={"Dow": 0.1}), "no variable named 'Dow'"),
        (lambda vine: vine.sample(1, given={4: 0.1}), "a given variable must be from 0 to 3, not 4"),
        (lambda vine: vine.sample(1, given={0: 0.1, "DAX": 0.2}), "a variable twice"),
        (lambda vine: vine.sample(2, start=2**32 - 1, qmc=True), "Sobol points must be from 0 to 4294967296"),
        (lambda _: Vine(2000, []).sample(1, qmc=True), "for Sobol points must be from 1 to 1111"),
        (lambda _: Vine(4, PATH, var_types="dccc").sample(1, given={0: 0.1}), "variable 0 is discrete"),
        (lambda vine: vine.cdf(np.ones((1, 4)), 0), "the number of samples must be from 1"),
        (lambda vine: vine.cdf(np.ones((1, 3))), "with 4 columns"),
        (
            lambda vine: Vine.fit(vine.sample(9), structure=vine, given=[0, 2]),
            "the structure has no exact distribution",
        ),
        (
            lambda vine: vine.sample(1, given={0: 0.1, 2: 0.1}),
            'any one variable, {"DAX", "SMI"}, {"SMI", "CAC"}',
        ),
        (lambda vine: vine.sample(1, given={"DAX": 0}), "needs Pareto tails"),
        (lambda vine: Vine.fit(vine.sample(9), structure=np.eye(4)), "along its antidiagonal"),
        (lambda vine: Vine.fit(vine.sample(9), structure=[("DAX", "SMI")]), "('DAX', 'SMI') is no edge"),
        (lambda vine: Vine.fit(vine.sample(9), given=[1, 1]), "variable 1 is given twice"),
        (lambda vine: Vine.fit(vine.sample(9)[:, :3], structure=vine), "a variable that is not from 0 to 2"),
        (
            lambda vine: Vine.fit(vine.sample(9), structure=vine, names=NAMES[::-1]),
            "the structure is of the variables",
        ),
    ],
)
def test_bad_arguments_are_named(work, saying):
    with pytest.raises(ik.InvalidArgument, match=re.escape(saying)):
        work(Vine(4, PATH, NAMES))
