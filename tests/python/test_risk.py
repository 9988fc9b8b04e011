import json

import numpy as np
import pytest
from scipy import stats

import isokern as ik
from isokern.copula import Margins, Pair, Vine, pseudo_obs, read_table, risk

RNG = np.random.default_rng(2)
RATIOS = 1 + 0.01 * RNG.standard_t(4, (1000, 3))
COPULA = Vine(3, [(0, 1, [], Pair("clayton", [2])), (1, 2, [], Pair("student", [0.5, 4]))], ["a", "b", "c"])
VINE = COPULA.with_margins(Margins.fit(RATIOS, "pareto", ratios=True))
WEIGHTS = [600, -100, 500]


def assert_of_all_losses(figures, losses):
    for found in figures:
        quantile = np.quantile(losses, found.level, method="inverted_cdf")
        excess = np.maximum(losses - quantile, 0) / (1 - found.level)
        assert found.value_at_risk == quantile
        assert found.expected_shortfall == pytest.approx(quantile + excess.mean(), rel=1e-13)
        assert found.expected_shortfall_error == pytest.approx(stats.sem(excess), rel=1e-10)


def test_the_figures_are_those_of_all_scenarios():
    losses = ik.sum(np.array(WEIGHTS) * (1 - VINE.sample(200_001, 7, 5, margins=True)), axis=1)
    assert_of_all_losses(risk(VINE, WEIGHTS, [0.0001, 0.5, 0.975, 0.9999], 200_001, 7, start=5), losses)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_losses_that_tie_or_lie_far_from_zero(offset):
    vine = Vine(2, []).with_margins(offset + RNG.poisson(0.3, (5000, 2)))
    losses = vine.sample(300_000, margins=True).sum(axis=1)
    assert_of_all_losses(risk(vine, [-1, -1], [0.3, 0.9, 0.999], 300_000), losses)
    assert risk(vine, [0, 0], 0.9, 1000) == [(0.9, 0, 0, 0, 0)]


def test_no_device_or_chunk_changes_a_bit(wide_device):
    wanted = risk(VINE, WEIGHTS, n=30_000, device="serial")
    assert risk(VINE, WEIGHTS, n=30_000, device=wide_device) == wanted
    assert ik.last_device().startswith(wide_device)
    assert risk(VINE, WEIGHTS, n=30_000, chunk=777, device=wide_device) == wanted


@pytest.mark.parametrize("sampling", [{"given": {"a": 0.001}}, {"qmc": True}])
def test_the_scenarios_may_be_stressed_or_sobols(sampling):
    losses = ik.sum(np.array(WEIGHTS) * (1 - VINE.sample(20_000, margins=True, **sampling)), axis=1)
    assert_of_all_losses(risk(VINE, WEIGHTS, n=20_000, chunk=999, **sampling), losses)


def test_chunks_of_one_scenario():
    assert risk(VINE, WEIGHTS, n=2000, chunk=1) == risk(VINE, WEIGHTS, n=2000)


def normal_case(level):
    """The vine, the weights, and the loss's quantile, shortfall, density, and the variance of its excess."""
    gains = stats.norm.ppf(np.arange(1, 200_000) / 200_000)
    vine = Vine(2, [(0, 1, [], Pair("gaussian", [0.6]))]).with_margins(np.c_[gains, 2 * gains])
    sd, z = np.sqrt(9 + 4 + 2 * 0.6 * 3 * 2), stats.norm.ppf(level)
    mean_excess = stats.norm.pdf(z) - z * (1 - level)
    variance = (1 - level) - z * mean_excess - mean_excess**2
    return (
        vine,
        [3, 1],
        sd * z,
        sd * stats.norm.pdf(z) / (1 - level),
        stats.norm.pdf(z) / sd,
        sd**2 * variance,
    )


def pareto_case(level, shape=0.15):
    model = json.loads(Vine(1, []).with_margins(np.arange(-89.0, 10)).to_json())
    model["var_margins"]["columns"][0]["upper_tail"] = {"exceedances": 9, "scale": 2, "shape": shape}
    quantile = stats.genpareto.isf((1 - level) / 0.1, shape, scale=2)
    excess = stats.genpareto(shape, scale=2 + shape * quantile)
    variance = (1 - level) * excess.moment(2) - ((1 - level) * excess.mean()) ** 2
    density = (1 - level) * excess.pdf(0)
    return Vine.from_json(json.dumps(model)), [-1], quantile, quantile + excess.mean(), density, variance


@pytest.mark.parametrize("case", [normal_case, pareto_case])
def test_closed_forms(case):
    level, n = 0.99, 2_000_000
    vine, weights, quantile, shortfall, density, variance = case(level)
    (found,) = risk(vine, weights, level, n)
    assert abs(found.value_at_risk - quantile) < 3.5 * found.value_at_risk_error
    assert abs(found.expected_shortfall - shortfall) < 3.5 * found.expected_shortfall_error
    assert found.value_at_risk_error == pytest.approx(np.sqrt(level * (1 - level) / n) / density, rel=0.15)
    assert found.expected_shortfall_error == pytest.approx(np.sqrt(variance / n) / (1 - level), rel=0.06)


def test_the_errors_tell_how_repeated_runs_vary():
    runs = np.array([risk(VINE, WEIGHTS, [0.95, 0.99], 10_000, seed) for seed in range(300)])
    stated = np.sqrt((runs[:, :, [2, 4]] ** 2).mean(axis=0))
    assert runs[:, :, [1, 3]].std(axis=0, ddof=1) == pytest.approx(stated, rel=0.15)


def test_weights_by_name(library):
    wanted = risk(VINE, [2, 0, -1], n=2000)
    series = library("pandas").Series
    for weights in {"C": -1, "a": 2}, series({"c": -1, "a": 2}), series([2, 0, -1]), np.array([2, 0, -1]):
        assert risk(VINE, weights, n=2000) == wanted


def test_a_table_from_a_file_brings_its_names_and_its_ratios(tmp_path):
    path = tmp_path / "t.csv"
    np.savetxt(path, np.cumprod(RATIOS, axis=0)[:, ::-1], delimiter=",", header="c,b,a", comments="")
    table = read_table(path, returns=True)
    margins = Margins.fit(table.values[:, ::-1], ratios=True)
    assert (Margins.fit(table).names, Margins.fit(table).ratios) == (["c", "b", "a"], True)
    wanted = risk(COPULA.with_margins(margins), WEIGHTS, n=2000)
    assert risk(COPULA, WEIGHTS, n=2000, margins=table) == wanted
    assert risk(COPULA.with_margins(table), WEIGHTS, n=2000) == wanted
    assert (COPULA.sample(99, margins=table) == margins.quantile(COPULA.sample(99))).all()
    fitted = Vine.fit(pseudo_obs(table), families="frank", margins=table)
    plain = Vine.fit(pseudo_obs(table.values), families="frank", names="cba")
    assert fitted.to_json() == plain.with_margins(Margins.fit(table.values, ratios=True)).to_json()
    assert risk(Vine(3, []), {"a": 1}, n=2000, margins=table) == risk(
        Vine(3, []), [0, 0, 1], n=2000, margins=table
    )
    for unmarked in read_table(path), table.values:
        with pytest.raises(ik.InvalidArgument, match="returns=True"):
            risk(VINE, WEIGHTS, margins=unmarked)
    returns = Margins.fit(RATIOS - 1, "pareto")
    assert risk(VINE, WEIGHTS, n=2000, margins=RATIOS - 1) == risk(VINE, WEIGHTS, n=2000, margins=returns)


@pytest.mark.parametrize(
    ("table", "weights", "saying"),
    [
        (RATIOS, [1, 1, 1], "even the worst scenario is a gain.*ratios=True"),
        (RATIOS, [1, -2, 0], "^the margins look like ratios"),
        (100 * RATIOS, [1, 1, 1], "even the worst scenario is a gain.*--returns"),
    ],
)
def test_ratios_or_prices_that_count_as_gains_are_told(table, weights, saying, wide_device):
    with pytest.warns(UserWarning, match=saying):
        risk(COPULA.with_margins(table), weights, n=2000, device=wide_device)


@pytest.mark.filterwarnings("error")
def test_one_loss_among_gains_is_no_cause_for_a_warning():
    (found,) = risk(Vine(1, []).with_margins(np.linspace(-0.002, 1, 9999)), [1], 0.9, 50_000, chunk=100)
    assert found.expected_shortfall < 0


@pytest.mark.parametrize(("shape", "saying"), [(0.6, "no finite variance"), (1.2, "no finite mean")])
def test_a_tail_too_heavy_for_the_figures_is_told(shape, saying):
    model = json.loads(VINE.to_json())
    model["var_margins"]["columns"][1]["upper_tail"]["shape"] = shape
    with pytest.warns(UserWarning, match=f'upper tail of column "b".*{saying}'):
        risk(Vine.from_json(json.dumps(model)), WEIGHTS, n=2000)


@pytest.mark.parametrize(
    ("call", "saying"),
    [
        (lambda: risk(COPULA, WEIGHTS), "has no margins"),
        (lambda: risk(VINE, [1, 2]), "each of the 3 variables"),
        (lambda: risk(VINE, [1, np.nan, 2]), 'column "b" is nan'),
        (lambda: risk(VINE, {"d": 1}), "no variable named 'd'"),
        (lambda: risk(VINE, {"a": 1, "A": 2}), "twice"),
        (lambda: risk(VINE, [1e300, 0, 0]), "past the limit"),
        (lambda: risk(VINE, WEIGHTS, 99), "such as 0.99"),
        (lambda: risk(VINE, WEIGHTS, []), "at least one level"),
        (lambda: risk(VINE, WEIGHTS, 0.999, 5000), "needs about 11000 scenarios"),
        (lambda: risk(VINE, WEIGHTS, n=0), "number of scenarios"),
        (lambda: risk(VINE, WEIGHTS, chunk=0), "chunk"),
        (lambda: risk(VINE, WEIGHTS, start=2**63 - 5), "start"),
    ],
)
def test_bad_arguments_are_refused(call, saying):
    with pytest.raises(ik.InvalidArgument, match=saying):
        call()
