"""The copula commands' discrete columns, weights, gaps, structures and stress scenarios."""

import json
import signal
import subprocess
import time

import numpy as np
import pytest

import isokern as ik
from copulas import numbers, same_bits
from isokern.copula import Pair, Vine, pseudo_obs

NAMES = ["DAX", "SMI", "CAC"]
MODEL = Vine(3, [(0, 1, [], Pair("bb1", [1, 2])), (1, 2, [], Pair("tawn", [0.5, 0.9, 3], 180))], NAMES)
TABLE = MODEL.sample(300)


@pytest.fixture
def saved(tmp_path):
    def save(name, table, names=NAMES):
        np.savetxt(tmp_path / name, table, delimiter=",", header=",".join(names), comments="")
        return name

    return save


@pytest.fixture
def fitted(cli, tmp_path):
    def fit(*arguments):
        cli("copula", "fit", *arguments, "-o", "model.json", "--no-margins")
        return Vine.load(tmp_path / "model.json").to_json()

    return fit


def test_the_families(cli, saved, fitted):
    assert fitted(saved("t.csv", TABLE)) == Vine.fit(pseudo_obs(TABLE), names=NAMES).to_json()
    assert "d.f." in cli("copula", "fit", "t.csv", "-o", "grid.json", "--families", "tll").stdout


def test_discrete_columns(cli, saved, fitted, tmp_path):
    table = np.floor(TABLE * [1e9, 4, 1e9])
    u = pseudo_obs(table, var_types="cdc")
    vine = Vine.fit(u, var_types="cdc", names=NAMES)
    assert fitted(saved("t.csv", table), "--discrete", "smi", "--plot", "pairs.png") == vine.to_json()
    saved("u.csv", u[:, ::-1], [*NAMES, "SMI_left"][::-1])
    assert float(
        cli("copula", "logpdf", "model.json", "u.csv", "-o", "out.npy").stdout
    ) == vine.log_likelihood(u)


def test_weights_and_gaps(saved, fitted, refused):
    weights = np.random.default_rng(1).random(300)
    table = TABLE.copy()
    table[:40, 2] = np.nan
    saved("t.csv", np.column_stack([weights, table]), ["w", *NAMES])
    wanted = Vine.fit(pseudo_obs(table), weights=weights, names=NAMES).to_json()
    assert fitted("t.csv", "--keep-missing", "--weights", "w") == wanted
    assert (
        fitted(saved("plain.csv", table), "--keep-missing", "--weights", saved("w.csv", weights, ["w"]))
        == wanted
    )
    returns = pseudo_obs(table[41:] / table[40:-1])
    wanted = Vine.fit(returns, weights=weights[41:], names=NAMES).to_json()
    assert fitted("t.csv", "--drop-missing", "--returns", "--weights", "w") == wanted
    fit = "copula", "fit", "plain.csv", "-o", "other.json", "--keep-missing", "--weights"
    refused(*fit, "volume", saying='no column named "volume" for --weights')


def test_weights_follow_their_dates_or_their_rows(cli, fitted, tmp_path):
    def write(name, header, *columns):
        lines = [",".join(map(str, row)) for row in zip(*columns, strict=True)]
        (tmp_path / name).write_text("\n".join([header, *lines]))
        return name

    days = np.datetime64("2020-01-01") + np.arange(300)
    weights, prices = 0.98 ** np.arange(300), TABLE.copy()
    prices[70, 1] = np.nan
    full = np.delete(np.arange(300), 70)
    returns = pseudo_obs(prices[full[1:]] / prices[full[:-1]])
    wanted = Vine.fit(returns, families="frank", weights=weights[full[1:]], names=NAMES).to_json()
    options = "--returns", "--drop-missing", "--families", "frank", "--weights", "w.csv"
    shuffled = np.random.default_rng(1).permutation(300)
    for order in np.arange(300)[::-1], shuffled:
        write("t.csv", "Date,DAX,SMI,CAC", days[order], *prices[order].T)
        for columns in (
            ("Date,w", days[order], weights[order]),
            ("Date,w", [f"{day.item():%d.%m.%Y}" for day in days[1:]], weights[1:]),
            ("Date,w", [f"{day.item():%Y%m%d}" for day in days], weights),
            ("w", weights[order]),
            ("w", weights[order[np.isin(order, full[1:])]]),
        ):
            write("w.csv", *columns)
            assert fitted("t.csv", *options) == wanted
    write("w.csv", "Date,w", days, weights)
    levels = shuffled[shuffled != 70]
    wanted = Vine.fit(pseudo_obs(prices[levels]), families="frank", weights=weights[levels], names=NAMES)
    assert fitted("t.csv", *options[1:]) == wanted.to_json()

    def refusal(table):
        return cli("copula", "fit", table, "-o", "other.json", *options, code=2).stderr

    write("plain.csv", "DAX,SMI,CAC", *prices.T)
    assert "has none to match them" in refusal("plain.csv")
    for columns, saying in (
        (("Date,w", days[:-1], weights[:-1]), "no row with the date of the observation on 2020-10-26"),
        (("w", weights[1:]), "each of the 300 rows"),
        (("w", [*weights[:9], '""', *weights[11:]]), "empty cell in line 11"),
    ):
        write("w.csv", *columns)
        assert saying in refusal("t.csv")


def test_a_structure_and_given_columns(saved, fitted, tmp_path):
    Vine(3, [(0, 2, [], Pair()), (0, 1, [], Pair())], NAMES[::-1]).save(tmp_path / "star.json")
    edges = Vine.from_json(fitted(saved("t.csv", TABLE), "--structure", "star.json")).edges()
    assert {frozenset(edge[:2]) for edge in edges[:2]} == {frozenset([0, 2]), frozenset([1, 2])}
    assert (
        fitted("t.csv", "--given", "DAX,2")
        == Vine.fit(pseudo_obs(TABLE), names=NAMES, given=[0, 2]).to_json()
    )


def test_stress_scenarios(cli, refused, tmp_path):
    vine = MODEL.with_margins(TABLE - 0.5)
    vine.save(tmp_path / "model.json")
    sample = "copula", "sample", "model.json", "-n", 64, "-o", "out.csv"
    cli(*sample, "--given", "dax=1%,1=0.05", "--qmc")
    assert same_bits(numbers(tmp_path / "out.csv"), vine.sample(64, given={0: 0.01, 1: 0.05}, qmc=True))
    done = cli(
        "copula",
        "risk",
        "model.json",
        "--weights",
        "1,1,1",
        "-n",
        4096,
        "--given",
        "DAX=0.01",
        "--qmc",
        "--json",
    )
    wanted = ik.copula.risk(vine, [1, 1, 1], n=4096, given={"DAX": 0.01}, qmc=True)
    assert json.loads(done.stdout) == [each._asdict() for each in wanted]
    refused(*sample, "--given", "DAX=0.01,CAC=0.01", saying='no exact distribution given "DAX" and "CAC"')
    refused(*sample, "--given", "DAX", saying="needs items such as NAME=0.01")
    refused(*sample, "--given", "Dow=0.1", saying='no variable "Dow"')
    refused(*sample, "--qmc", "--start", 2**32 - 10, saying="Sobol points")


def test_ctrl_c_stops_a_fit_within_a_second(build, tmp_path):
    np.save(tmp_path / "t.npy", np.random.default_rng(2).random((200_000, 30)))
    command = [build / "bin/isokern", "copula", "fit", "t.npy", "-o", "model.json", "--no-margins"]
    with subprocess.Popen(
        command, cwd=tmp_path, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        start = time.monotonic()
        assert process.wait() == -signal.SIGINT
    assert time.monotonic() - start < 1
    assert [path.name for path in tmp_path.iterdir()] == ["t.npy"]
