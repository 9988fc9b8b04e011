import json
import pickle
from functools import partial

import numpy as np
import pytest
from scipy import stats

import isokern as ik
from copulas import real_table, same_bits
from isokern.copula import Margins, Pair, Vine, empirical_quantile, pseudo_obs

RNG = np.random.default_rng(1)
TABLE = RNG.standard_t([3, 5, 30], (1000, 3)).round(3)
GAPPED = np.where(RNG.random(TABLE.shape) < [0, 0.3, 0.6], np.nan, TABLE)
U = np.vstack(
    [RNG.random((500, 3)), 10 ** -RNG.uniform(0, 12, (50, 3)), 1 - 10 ** -RNG.uniform(0, 12, (50, 3))]
)
VINE = Vine(3, [(0, 1, [], Pair("clayton", [2])), (1, 2, [], Pair("gumbel", [2]))], ["a", "b", "c"])


def present(column):
    return column[~np.isnan(column)]


def test_each_column_has_the_quantiles_of_its_own_numbers():
    got = Margins.fit(GAPPED).quantile(U)
    assert same_bits(got, empirical_quantile(GAPPED, U))
    for k in range(3):
        assert same_bits(got[:, k], empirical_quantile(present(GAPPED[:, k]), U[:, k]))
        assert got[:, k] == pytest.approx(
            np.quantile(present(GAPPED[:, k]), U[:, k], method="weibull"), abs=1e-12
        )


def test_cdf_of_the_observations_is_their_ranks():
    margins = Margins.fit(GAPPED)
    assert same_bits(margins.cdf(GAPPED), pseudo_obs(GAPPED))
    assert margins[0].cdf([-np.inf, np.inf]).tolist() == [0, 1]


def test_every_device_gives_the_same_bits(wide_device):
    wanted = Margins.fit(GAPPED, "pareto", device="serial")
    margins = Margins.fit(GAPPED, "pareto", device=wide_device)
    assert pickle.dumps(margins) == pickle.dumps(wanted)
    u = np.vstack([U, [[0, 1, np.nan], [1, 0, 1.1]]])
    x = wanted.quantile(u, device="serial")
    assert same_bits(margins.quantile(u, device=wide_device), x)
    assert same_bits(margins.cdf(x, device=wide_device), wanted.cdf(x, device="serial"))
    assert ik.last_device().startswith("serial")
    assert same_bits(margins.quantile(u, device=wide_device, out=u), x)


@pytest.mark.parametrize("shape", [-0.7, -0.3, 0, 0.2, 0.6, 1.5, 4])
@pytest.mark.parametrize("rows", [500, 20_000])
def test_the_fit_is_scipys(shape, rows):
    x = stats.genpareto.rvs(shape, scale=3, size=rows, random_state=rows)
    tail = Margins.fit(x, "pareto_upper").upper_tail()
    excesses = x[x > tail.threshold] - tail.threshold
    assert tail.exceedances == len(excesses) == rows // 10
    theirs = stats.genpareto.fit(excesses, max(shape, 0.1), floc=0, scale=np.median(excesses))
    if theirs[0] < -1:
        # There the likelihood has no maximum, and SciPy stops anywhere.
        assert (tail.shape, tail.scale) == pytest.approx((-1, excesses.max()))
        return
    assert (
        stats.genpareto.nnlf((tail.shape, 0, tail.scale), excesses)
        <= stats.genpareto.nnlf(theirs, excesses) + 1e-9
    )
    assert (tail.shape, tail.scale) == pytest.approx((theirs[0], theirs[2]), rel=1e-3, abs=2e-4)
    assert Margins.fit(-x, "pareto_lower").lower_tail() == pytest.approx(
        (-tail.threshold, *tail[1:]), rel=1e-6, abs=1e-7
    )


def test_a_tail_with_a_sharp_end_is_uniform():
    tail = Margins.fit(np.linspace(0, 1, 1001) ** 0.01, "pareto").upper_tail()
    assert tail.shape == -1
    assert tail.threshold + tail.scale == pytest.approx(1, abs=1e-12)


def test_tails_go_past_the_data_and_join_it():
    margins = Margins.fit(GAPPED, "pareto")
    for k in range(3):
        column, low, high = present(GAPPED[:, k]), margins.lower_tail(k), margins.upper_tail(k)
        p = 2.0 ** -np.arange(4, 40)
        for tail, sign, u in (low, -1, p), (high, 1, 1 - p):
            mass = (tail.exceedances + 1) / (len(column) + 1)
            wanted = tail.threshold + sign * stats.genpareto.isf(p / mass, tail.shape, scale=tail.scale)
            assert margins[k].quantile(u) == pytest.approx(wanted, rel=1e-13)
            assert margins[k].cdf(wanted[:12]) == pytest.approx(u[:12], rel=1e-10)
        x = margins[k].quantile(np.linspace(0, 1, 20_001))
        assert (np.diff(x) >= 0).all()
        assert x[0] < column.min()
        assert x[-1] > column.max()
        assert same_bits(x[2100:-2100], empirical_quantile(column, np.linspace(0, 1, 20_001)[2100:-2100]))


def test_no_ratio_of_prices_is_negative(data):
    ratios = real_table(data, "eustockmarkets")
    margins = Margins.fit(ratios, "pareto", ratios=True)
    assert margins.quantile(np.zeros(4)).min() == 0
    assert (margins.quantile(np.full(4, 1e-7)) < ratios.min(axis=0)).all()


def test_a_tail_of_ties_stays_empirical():
    claims = np.maximum(TABLE[:, 0] - 2, 0)
    with pytest.warns(UserWarning, match='the lower tail of column "fire" stays empirical'):
        margins = Margins.fit(claims, "pareto", names=["fire"])
    assert margins.lower_tail("fire") is None
    assert margins.upper_tail("FIRE")[::3] == (0, np.count_nonzero(claims))
    assert margins.quantile([0, 0.9]).tolist() == [0, 0]


def test_a_discrete_column_keeps_its_levels(wide_device):
    table, types = np.c_[GAPPED[:, :2], np.round(3 * GAPPED[:, 2])], ["c", "c", "d"]
    margins = Margins.fit(table, "pareto", var_types=types)
    got = margins.quantile(U, device=wide_device)
    assert same_bits(got[:, :2], Margins.fit(GAPPED, "pareto").quantile(U)[:, :2])
    assert np.array_equal(got[:, 2], np.quantile(present(table[:, 2]), U[:, 2], method="inverted_cdf"))
    u = margins.cdf(table, device=wide_device)
    assert same_bits(u[:, 2], pseudo_obs(table, var_types=types)[:, 2])
    assert np.array_equal(margins[2].quantile(u[:, 2]), table[:, 2], equal_nan=True)
    vine = Vine(3, [], var_types=types)
    saved = Vine.from_json(vine.with_margins(table).to_json())
    for scenarios in vine.sample(9999, margins=table), saved.sample(9999, margins=True):
        assert np.isin(scenarios[:, 2], table[:, 2]).all()


@pytest.mark.parametrize("tails", ["empirical", "pareto"])
def test_a_vines_discrete_variables_get_discrete_margins(tails):
    table = np.c_[TABLE[:, 0], np.round(20 * TABLE[:, 1])]
    vine, margins = Vine(2, [], var_types="cd"), Margins.fit(table, tails)
    wanted = Margins.fit(table, tails, var_types="cd").quantile(vine.sample(9999))
    assert np.isin(wanted[:, 1], table[:, 1]).all()
    stored = json.loads(Vine(2, []).with_margins(margins).to_json()) | {"var_types": ["c", "d"]}
    for model in vine.with_margins(margins), Vine.from_json(json.dumps(stored)):
        assert same_bits(model.sample(9999, margins=True), wanted)
    assert same_bits(vine.sample(9999, margins=margins), wanted)


def test_a_table_gets_the_vines_kind_of_tails():
    own = Margins.fit(TABLE, "pareto_lower", tail_share=0.2)
    vine = Vine.from_json(VINE.with_margins(own).to_json())
    assert (vine.margins.tails, vine.margins.tail_share) == ("pareto_lower", 0.2)
    wanted = Margins.fit(GAPPED, "pareto_lower", tail_share=0.2).quantile(VINE.sample(999))
    assert same_bits(vine.sample(999, margins=GAPPED), wanted)
    assert same_bits(vine.with_margins(GAPPED).sample(999, margins=True), wanted)
    assert same_bits(vine.sample(999, margins=Margins.fit(GAPPED)), VINE.sample(999, margins=GAPPED))


def test_a_stress_past_the_data_needs_pareto_tails():
    margins = Margins.fit(GAPPED, names="abc")
    column = present(GAPPED[:, 1])
    for move in column.min(), column.max():
        held = VINE.sample(3, given={"b": float(margins["b"].cdf(move))}, margins=margins)[:, 1]
        assert held == pytest.approx(move, rel=1e-12)
    past = [*margins["b"].cdf([column.min() - 1e-3, column.max() + 1e-3]), 0.99 / (len(column) + 1), 1 - 1e-6]
    for probability in past:
        given = {"b": probability}
        for call in (
            partial(VINE.sample, 1, margins=GAPPED),
            partial(VINE.with_margins(margins).sample, 1, margins=True),
            partial(Vine(3, []).sample, 1, margins=margins),
            partial(ik.copula.risk, VINE, [1, 1, 1], margins=margins),
        ):
            with pytest.raises(ik.InvalidArgument, match=r'"b" is given .* use Pareto tails'):
                call(given=given)
    pareto, crash = Margins.fit(GAPPED, "pareto_lower"), column.min() - 1
    held = VINE.sample(3, given={"b": float(pareto[1].cdf(crash))}, margins=pareto)[:, 1]
    assert held == pytest.approx(crash, rel=1e-10)
    for probability, saying in (1 - 1e-6, "use Pareto"), (0, "even its lower Pareto"), (1e-14, "clip_eps"):
        with pytest.raises(ik.InvalidArgument, match=saying):
            VINE.sample(1, given={"b": probability}, margins=pareto)
    assert VINE.sample(1, given={"b": 1e-14}, clip_eps=1e-15)[0, 1] == 1e-14


def test_margins_are_saved_with_the_model(tmp_path):
    margins = Margins.fit(GAPPED, "pareto")
    vine = VINE.with_margins(margins)
    vine.save(tmp_path / "m.json")
    wanted = margins.quantile(VINE.sample(999))
    for again in Vine.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(vine)), vine.truncated(1):
        assert same_bits(again.sample(999, margins=True), wanted)
        assert same_bits(again.sample(999), VINE.sample(999))
        assert again.margins.lower_tail("b") == margins.lower_tail(1)
    assert same_bits(VINE.sample(999, margins=pickle.loads(pickle.dumps(margins))), wanted)
    assert same_bits(margins.observations(), np.sort(GAPPED, axis=0))
    assert b"isokern.copula._" not in pickle.dumps(margins)
    assert vine.with_margins(None).to_json() == VINE.to_json()


def test_pyvinecopulib_loads_a_model_with_margins(library):
    theirs = library("pyvinecopulib").Vinecop.from_json(
        VINE.with_margins(Margins.fit(TABLE, "pareto")).to_json()
    )
    assert np.log(theirs.pdf(U[:500])) == pytest.approx(VINE.log_pdf(U[:500]), abs=1e-8)


def test_columns_are_matched_by_name(library):
    frame = library("pandas").DataFrame(TABLE, columns=["a", "b", "c"])
    margins = Margins.fit(frame[["c", "a", "b"]].rename(columns=str.upper))
    for given in margins, frame[["b", "c", "a"]]:
        assert VINE.with_margins(given).to_json() == VINE.with_margins(TABLE).to_json()
    assert same_bits(margins.cdf(frame)["b"], pseudo_obs(TABLE[:, 1]))
    assert same_bits(VINE.sample(9, margins=margins), VINE.sample(9, margins=TABLE))


@pytest.mark.parametrize(
    ("call", "saying"),
    [
        (lambda: Margins.fit([[1, np.nan]], names="ab"), 'column "b" of the table holds nan alone'),
        (lambda: Margins.fit([1, np.inf]), "must be finite"),
        (lambda: Margins.fit([]), "the table is empty"),
        (lambda: Margins.fit(TABLE[:99], "pareto"), "needs 10 observations"),
        (lambda: Margins.fit(TABLE, "pareto", tail_share=0.5), "between 0 and 0.5"),
        (lambda: Margins.fit(TABLE, "gev"), "the choices are empirical, pareto"),
        (lambda: Margins.fit(TABLE, ratios=True), "no ratio of prices"),
        (lambda: Margins.fit(TABLE).quantile(U[:, :2]), "rows with 3 columns"),
        (lambda: Margins.fit(TABLE)[3], "from 0 to 2"),
        (lambda: Margins.fit(TABLE)["a"], "no variable named 'a'"),
        (lambda: VINE.with_margins(TABLE[:, :2]), "3 variables cannot have 2 margins"),
        (lambda: VINE.sample(1, margins=True), "has no margins"),
    ],
)
def test_bad_arguments_are_refused(call, saying):
    with pytest.raises(ik.InvalidArgument, match=saying):
        call()


@pytest.mark.parametrize(
    ("change", "saying"),
    [
        (lambda stored: stored["columns"].pop(), "must have 3 columns"),
        (lambda stored: stored.update(tail_share=0.5), "between 0 and 0.5"),
        (lambda stored: stored.pop("ratios"), "true or false"),
        (lambda stored: stored["columns"][1]["values"].reverse(), r"columns\[1\].*must ascend"),
        (lambda stored: stored["columns"][0].update(values=[1, None]), "a list of numbers"),
        (
            lambda stored: stored["columns"][0]["upper_tail"].update(exceedances=500),
            "upper_tail.*exceedances",
        ),
        (lambda stored: stored["columns"][0]["lower_tail"].update(scale=0), "above 0"),
        (lambda stored: stored["columns"][0].update(lower_tail=3), "exceedances"),
    ],
)
def test_damaged_margins_are_refused(change, saying):
    model = json.loads(VINE.with_margins(Margins.fit(TABLE, "pareto")).to_json())
    change(model["var_margins"])
    with pytest.raises(ik.FormatError, match=saying):
        Vine.from_json(json.dumps(model))
