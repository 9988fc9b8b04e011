import json

import numpy as np
import pytest

from copulas import same_bits
from isokern.copula import Margins, Pair, Vine, pseudo_obs, risk

NAMES = ["DAX", "EURUSD=X", "oil"]
COPULA = Vine(3, [(0, 1, [], Pair("clayton", [2])), (1, 2, [], Pair("frank", [3]))], NAMES)
PRICES = 100 * np.cumprod(1 + 0.002 * np.log(1 / COPULA.sample(400) - 1), axis=0)
RATIOS = PRICES[1:] / PRICES[:-1]
PARETO = Margins.fit(RATIOS, "pareto", ratios=True)
RISK = ("copula", "risk", "m.json")


@pytest.fixture(autouse=True)
def files(tmp_path):
    np.savetxt(tmp_path / "t.csv", PRICES, delimiter=",", header=",".join(NAMES), comments="")
    COPULA.save(tmp_path / "bare.json")
    COPULA.with_margins(PARETO).save(tmp_path / "m.json")


def figures(cli, *arguments):
    return json.loads(cli(*arguments, "-n", 20_000, "--json").stdout)


def wanted(vine, weights, **options):
    return [each._asdict() for each in risk(vine, weights, n=20_000, **options)]


def test_from_prices_to_risk(cli, tmp_path):
    cli("copula", "fit", "t.csv", "--returns", "--tails", "pareto", "--families", "frank", "-o", "m.json")
    vine = Vine.load(tmp_path / "m.json")
    assert vine.to_json() == vine.with_margins(PARETO).to_json()
    done = cli(*RISK, "--weights", "-1,50%,2", "--levels", "97.5%", "--seed", 3, "--start", 9)
    (found,) = risk(vine, [-1, 0.5, 2], 0.975, seed=3, start=9)
    header, row = done.stdout.splitlines()
    assert "value at risk" in header
    assert [float(cell) for cell in row.split()] == pytest.approx(found, rel=5e-3)
    cli("copula", "sample", "m.json", "-n", 99, "--scenarios", "-o", "s.npy")
    assert same_bits(np.load(tmp_path / "s.npy"), vine.sample(99, margins=True))
    cli("copula", "sample", "m.json", "-n", 99, "-o", "u.npy")
    assert same_bits(np.load(tmp_path / "u.npy"), vine.sample(99))


@pytest.mark.parametrize(
    "options", [("--threads", 1), ("--threads", 2, "--chunk", 1001), ("--device", "serial")]
)
def test_the_figures_are_pythons(cli, options):
    got = figures(cli, *RISK, "--weights", "eurusd=x=-2, DAX = 3", *options)
    assert got == wanted(COPULA.with_margins(PARETO), [3, -2, 0])


def test_other_margins_than_the_models(cli):
    table = "--margins", "t.csv", "--returns", "--tails", "pareto"
    got = figures(cli, "copula", "risk", "bare.json", "--weights", "1,2,3", *table)
    assert got == wanted(COPULA.with_margins(PARETO), [1, 2, 3])
    got = figures(cli, *RISK, "--weights", "1,2,3", "--tails", "pareto_lower", "--tail-share", 0.2)
    refitted = Margins.fit(RATIOS, "pareto_lower", tail_share=0.2, ratios=True)
    assert got == wanted(COPULA.with_margins(refitted), [1, 2, 3])


def test_a_table_gets_the_models_kind_of_tails(cli, tmp_path):
    vine = COPULA.with_margins(Margins.fit(RATIOS, "pareto_lower", tail_share=0.2, ratios=True))
    vine.save(tmp_path / "m.json")
    table = "--margins", "t.csv", "--returns"
    assert figures(cli, *RISK, "--weights", "1,2,3", *table) == wanted(vine, [1, 2, 3])
    empirical = COPULA.with_margins(Margins.fit(RATIOS, ratios=True))
    assert figures(cli, *RISK, "--weights", "1,2,3", *table, "--tails", "empirical") == wanted(
        empirical, [1, 2, 3]
    )
    for model, alike in ("m.json", vine), ("bare.json", empirical):
        cli("copula", "sample", model, "-n", 999, *table, "-o", "s.npy")
        assert same_bits(np.load(tmp_path / "s.npy"), alike.sample(999, margins=True))


def test_prices_in_place_of_returns_are_told(cli, tmp_path):
    assert "give --returns" in cli(*RISK, "--weights", "1,1,1", "--margins", "t.csv", code=2).stderr
    assert (
        "give --returns"
        in cli("copula", "sample", "m.json", "-n", 9, "--margins", "t.csv", "-o", "s.npy").stderr
    )
    done = cli("copula", "risk", "bare.json", "--weights", "1,1,1", "--margins", "t.csv", "-n", 2000)
    assert "even the worst scenario is a gain" in done.stderr
    np.save(tmp_path / "r.npy", RATIOS - 1)
    got = figures(cli, *RISK, "--weights", "1,2,3", "--margins", "r.npy")
    assert got == wanted(COPULA.with_margins(Margins.fit(RATIOS - 1, "pareto")), [1, 2, 3])


def test_a_stress_with_sobol_points(cli):
    got = figures(cli, *RISK, "--weights", "0,1,1", "--given", "DAX=0.01", "--qmc")
    assert got == wanted(COPULA.with_margins(PARETO), [0, 1, 1], given={"DAX": 0.01}, qmc=True)


def test_a_column_that_ended_keeps_the_others_rows(cli, refused, tmp_path):
    prices = PRICES.copy()
    prices[150:, 2] = np.nan
    np.savetxt(tmp_path / "t.csv", prices, delimiter=",", header=",".join(NAMES), comments="")
    fit = "copula", "fit", "t.csv", "--returns", "--families", "frank", "-o", "m.json"
    refused(*fit, saying='column "oil" ends in line 151')
    assert 'column "oil" ends in line 151' in cli(*fit, "--keep-missing", "--plot", "p.png").stderr
    ratios = prices[1:] / prices[:-1]
    vine = Vine.fit(pseudo_obs(ratios), families=["frank"], names=NAMES)
    assert (
        Vine.load(tmp_path / "m.json").to_json()
        == vine.with_margins(Margins.fit(ratios, ratios=True)).to_json()
    )


def test_scenarios_of_a_discrete_column_are_its_levels(cli, tmp_path):
    np.save(tmp_path / "t.npy", np.c_[RATIOS[:, 0], np.round(500 * RATIOS[:, 1])])
    cli("copula", "fit", "t.npy", "--discrete", "u2", "--families", "frank", "-o", "m.json")
    cli("copula", "sample", "m.json", "-n", 9999, "--scenarios", "--tails", "pareto", "-o", "s.npy")
    assert np.isin(np.load(tmp_path / "s.npy")[:, 1], np.round(500 * RATIOS[:, 1])).all()


def test_a_model_may_leave_the_data_out(cli, tmp_path):
    fit = "copula", "fit", "t.csv", "--families", "frank", "-o", "m.json"
    (line,) = (line for line in cli(*fit).stderr.splitlines() if "--no-margins" in line)
    assert '"m.json" holds the table\'s data' in line
    assert "--no-margins" not in cli(*fit, "--no-margins").stderr
    assert Vine.load(tmp_path / "m.json").margins is None


@pytest.mark.parametrize(
    ("command", "saying"),
    [
        ("risk bare.json --weights 1,1,1", "name a table with --margins"),
        ("risk m.json", "--weights is required"),
        ("risk m.json --weights 0,5,0,3,0,2", "each of the 3 variables, not 6"),
        ("risk m.json --weights 1,x,1", 'not "x"'),
        ("risk m.json --weights SMI=1", 'no variable "SMI"; it has "DAX"'),
        ("risk m.json --weights DAX=1,2", "has no name"),
        ("risk m.json --weights DAX=1,dax=2", "twice"),
        ("risk m.json --weights 1,1,1 --levels 99", "such as 0.99"),
        ("risk m.json --weights 1,1,1 -n 100", "scenarios or more"),
        ("risk m.json --weights 1,1,1 --returns", "--margins"),
        ("risk m.json --weights 1,1,1 --tail-share 0.2", "--tails pareto"),
        ("risk m.json --weights 1,1,1 --tails empirical --given oil=1e-6", '"oil" is given the probability'),
        ("sample bare.json -n 1 --margins t.csv --given DAX=0.999 -o s.csv", "use Pareto tails"),
        ("sample m.json -n 1 --scenarios --tails pareto_upper --given DAX=0 -o s.csv", "use Pareto tails"),
        ("sample m.json -n 1 --tails pareto -o s.csv", "--scenarios or --margins"),
        ("sample bare.json -n 1 --scenarios -o s.csv", "holds no margins"),
        ("fit t.csv --no-margins --tails pareto -o n.json", "holds no margins"),
        ("fit t.csv --drop-missing --keep-missing -o n.json", "not both"),
    ],
)
def test_bad_commands_are_refused(refused, command, saying):
    refused("copula", *command.split(), saying=saying)
