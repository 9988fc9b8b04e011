import re

import numpy as np
import pytest

import isokern as ik
from copulas import BASIC_FAMILIES, pair_of, random_pair, real_table, reference
from isokern.copula import Pair, Vine, pseudo_obs

TABLES = ("eustockmarkets", "uranium")


def drawn(pair, rows, seed=1):
    return Vine(2, [(0, 1, [], pair)]).sample(rows, seed).T


def test_every_candidate_reaches_the_references_likelihood(data):
    tables = {name: pseudo_obs(real_table(data, name)) for name in TABLES}
    rows = reference(data, "pair_fits.csv")
    assert len(rows) == 270
    for row in rows:
        u1, u2 = (tables[row["table"]][:, int(row[key]) - 1] for key in ("var1", "var2"))
        listed, wanted = pair_of(row), float(row["loglik"])
        assert ik.sum(listed.log_pdf(u1, u2, 1e-10)) == pytest.approx(wanted, rel=0, abs=1e-8), row
        fit = Pair.fit(u1, u2, families=[listed.family], rotations=[listed.rotation])
        assert fit.fitted.log_likelihood >= wanted - 1e-7, row
        assert fit.fitted.log_likelihood == ik.sum(fit.log_pdf(u1, u2, 1e-10))
        assert fit.fitted.aic == pytest.approx(float(row["aic"]), abs=1e-4), row
        assert fit.parameters[:1] == pytest.approx(listed.parameters[:1], rel=1e-3, abs=1e-3), row


@pytest.mark.parametrize(("name", "total"), list(zip(TABLES, (2024.576, 873.500), strict=True)))
def test_selection_on_real_tables(data, wide_device, name, total):
    u = pseudo_obs(real_table(data, name))
    vine = Vine.fit(u, families=BASIC_FAMILIES, device=wide_device)
    assert ik.last_device().startswith(wide_device)
    pairs = {}
    for first, second, given, pair in vine.edges():
        pairs[first + 1, second + 1, frozenset(k + 1 for k in given)] = pair
        pairs[second + 1, first + 1, frozenset(k + 1 for k in given)] = pair.swapped()
    rows = reference(data, f"{name}_dissmann.csv")
    assert len(pairs) == 2 * len(rows)
    for row in rows:
        pair = pairs[int(row["var1"]), int(row["var2"]), frozenset(map(int, row["given"].split()))]
        assert (pair.family, pair.rotation) == (row["family"], int(row["rotation"])), row
        assert pair.fitted.log_likelihood == pytest.approx(float(row["loglik"]), abs=0.01), row
    assert vine.fitted.log_likelihood == vine.log_likelihood(u) == pytest.approx(total, abs=5e-4)
    assert vine.to_json() == Vine.fit(u, families=BASIC_FAMILIES, device="serial").to_json()


@pytest.mark.parametrize(("name", "best_seen"), list(zip(TABLES, (-4056.46, -1763), strict=True)))
def test_the_default_fit_is_as_good_as_pyvinecopulibs(data, library, name, best_seen):
    peer = library("pyvinecopulib")
    u = pseudo_obs(real_table(data, name))
    vine = Vine.fit(u)
    controls = peer.FitControlsVinecop(peer.parametric, selection_criterion="aic", num_threads=2)
    assert vine.fitted.aic <= min(peer.Vinecop.from_data(u, controls=controls).aic(), best_seen) + 0.5
    assert peer.Vinecop.from_json(vine.to_json()).aic(u) == pytest.approx(vine.fitted.aic, abs=1e-6)


LATER_BOUNDS = {
    "bb1": ([1e-4, 1], [7, 7]),
    "bb6": ([1, 1], [6, 8]),
    "bb7": ([1, 0.01], [6, 25]),
    "bb8": ([1, 1e-4], [8, 1]),
    "tawn": ([0.1, 0.1, 1], [1, 1, 8]),
}


@pytest.mark.parametrize("seed", range(6))
def test_no_nearby_parameters_beat_a_fit_of_several_and_the_best_fit_wins(seed):
    rng = np.random.default_rng(seed)
    u = drawn(random_pair(rng, 0.9), 400, seed)
    fits = [Pair.fit(*u, families=BASIC_FAMILIES)]
    for family, bounds in LATER_BOUNDS.items():
        fits.append(fit := Pair.fit(*u, families=family))
        assert fit.fitted.log_likelihood == ik.sum(fit.log_pdf(*u, 1e-10))
        for spread in np.geomspace(1e-3, 0.1, 40):
            near = np.clip(fit.parameters * rng.normal(1, spread, len(fit.parameters)), *bounds)
            assert (
                Pair(family, near, fit.rotation).log_pdf(*u, 1e-10).sum() <= fit.fitted.log_likelihood + 1e-4
            )
    assert Pair.fit(*u) == min(fits, key=lambda fit: fit.fitted.aic)


def test_no_parameter_on_a_fine_grid_beats_the_fit():
    rng = np.random.default_rng(1)
    rising = np.linspace(0, 1, 60) ** 3
    grids = {
        "gaussian": np.sin(np.linspace(-1.556, 1.556, 90)),
        "clayton": 1e-10 + 27.9 * rising,
        "gumbel": 1 + 49 * rising,
        "joe": 1 + 29 * rising,
        "frank": np.linspace(-35, 35, 90),
    }
    for seed in range(25):
        u1, u2 = drawn(random_pair(rng, 0.98), int(rng.choice([8, 40, 300])), seed)
        for family, grid in grids.items():
            fit = Pair.fit(u1, u2, families=family)
            best = max(Pair(family, [each], fit.rotation).log_pdf(u1, u2, 1e-10).sum() for each in grid)
            assert fit.fitted.log_likelihood >= best - 1e-9, (seed, fit)
        student = Pair.fit(u1, u2, families="student")
        near = [Pair("student", [rho, nu]) for rho in grids["gaussian"][::4] for nu in (2, 4, 50)]
        assert student.fitted.log_likelihood >= max(each.log_pdf(u1, u2, 1e-10).sum() for each in near) - 1e-9


@pytest.mark.parametrize(
    "pair",
    [
        Pair("student", [-0.7, 3]),
        Pair("clayton", [3], 90),
        Pair("gumbel", [2], 270),
        Pair("frank", [-5]),
        Pair("joe", [3], 180),
        Pair("bb1", [1, 1.5], 90),
        Pair("bb6", [2, 2]),
        Pair("bb7", [2, 1], 270),
        Pair("bb8", [4, 0.8], 180),
        Pair("tawn", [0.4, 0.9, 4], 90),
    ],
    ids=str,
)
def test_a_fit_finds_the_copula_that_was_drawn_from(pair):
    fit = Pair.fit(*drawn(pair, 20_000), criterion="bic")
    assert (fit.family, fit.rotation) == (pair.family, pair.rotation)
    assert fit.parameters == pytest.approx(pair.parameters, rel=0.08)
    assert fit.fitted.bic == pytest.approx(
        len(pair.parameters) * np.log(20_000) - 2 * fit.fitted.log_likelihood
    )


def test_long_samples_give_the_same_fit_on_every_device(wide_device):
    u = drawn(Pair("frank", [2]), 270_000)
    fits = [Pair.fit(*u, families="frank", device=device) for device in (wide_device, "serial")]
    assert (fits[0], fits[0].fitted) == (fits[1], fits[1].fitted)


def test_tawns_theta_is_bounded_by_the_number_of_rows():
    for rows, bound in ((100, 7), (1000, 20), (5000, 60)):
        u = np.arange(1, rows + 1) / (rows + 1)
        assert Pair.fit(u, u, families="tawn").parameters == (1, 1, bound)


def test_the_bounds_themselves_are_tried():
    u = np.arange(1, 100) / 100
    for family, bound in {"gaussian": 0.9999, "clayton": 28, "gumbel": 50, "frank": 35, "joe": 30}.items():
        assert Pair.fit(u, u, families=family).parameters == (bound,)
    assert Pair.fit(u, 1 - u, families="student").parameters == (-0.9999, 2)
    assert Pair.fit(u, 1 - u, families="gumbel", rotations=0).parameters == (1,)


def test_bic_asks_for_more_evidence_than_aic():
    u = drawn(Pair("gaussian", [0.04]), 3000, seed=3)
    families = ["gaussian", "indep"]
    assert 1 < Pair.fit(*u, families="gaussian").fitted.log_likelihood < np.log(3000) / 2
    assert [Pair.fit(*u, families=families, criterion=each).family for each in ("aic", "bic")] == families


def test_a_truncated_fit_is_the_start_of_the_whole(data):
    u = pseudo_obs(real_table(data, "uranium"))
    whole = Vine.fit(u)
    for trees in (0, 1, 3):
        vine = Vine.fit(u, truncation=trees)
        assert vine.trees == trees
        assert vine.fitted.log_likelihood == pytest.approx(whole.truncated(trees).log_likelihood(u), abs=1e-9)


def test_a_constant_column_gets_a_warning_and_is_independent(wide_device):
    u = np.column_stack([*drawn(Pair("frank", [9]), 200), np.full(200, 0.5)])
    with pytest.warns(UserWarning, match='column "flat" is constant') as caught:
        vine = Vine.fit(u, families="frank", names=["a", "b", "flat"], device=wide_device)
    assert [each.filename for each in caught] == [__file__]
    assert [edge.pair.family for edge in vine.edges() if 2 in edge[:2]] == ["indep", "indep"]
    with pytest.warns(UserWarning, match="u2 is constant"):
        assert Pair.fit(u[:, 0], u[:, 2], device=wide_device) == Pair()


@pytest.mark.parametrize(
    ("work", "saying"),
    [
        (lambda: Vine.fit([[0.1, 0.2], [0.3, np.nan]]), "column 1 needs at least 2 numbers that are not NaN"),
        (lambda: Vine.fit([[0.1, 1.5], [0.3, 0.2]], names="ab"), 'column "b" is 1.5 in row 0'),
        (lambda: Pair.fit([0.1, 0.2, -1e-9], [0, 1, 0.3]), "u1 is -1e-09 in row 2"),
        (lambda: Pair.fit([0.1, 0.2], [0.3]), "same length"),
        (lambda: Vine.fit([[0.1, 0.2]]), "at least 2 rows, not 1"),
        (lambda: Vine.fit([0.1, 0.2]), "a table of rows and columns"),
        (lambda: Vine.fit(np.zeros((2, 5000))), "variables must be from 1 to 4096"),
        (lambda: Vine.fit(np.eye(2), names="abc"), "2 variables cannot have 3 names"),
        (lambda: Vine.fit(np.eye(2), "mbic"), "unknown criterion"),
        (lambda: Vine.fit(np.eye(2), families=[]), "families is empty"),
        (lambda: Vine.fit(np.eye(2), truncation=-1), "truncation must be from 0"),
    ],
)
def test_bad_arguments_are_named(work, saying):
    with pytest.raises(ik.InvalidArgument, match=re.escape(saying)):
        work()
