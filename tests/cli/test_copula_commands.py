import csv
import datetime
import json
import re

import numpy as np
import pytest
from PIL import Image

import isokern as ik
from copulas import numbers, real_table, same_bits
from isokern.copula import Margins, Pair, Vine, empirical_quantile, pseudo_obs

NAMES = ["gold", "S&P 500", "oil"]
MODEL = Vine(3, [(0, 1, [], Pair("clayton", [2])), (1, 2, [], Pair("gumbel", [2], 90))], NAMES)
PRICES = (990 * np.cumprod(0.98 + 0.04 * MODEL.sample(60), axis=0)).round(2)
DAYS = [datetime.date(2020, 12, 1) + datetime.timedelta(k) for k in range(60)]


def text_of(separator=",", number=str, label=None, head=NAMES, corner="Date", order=1):
    rows = [
        [label(k)] + [number(x) for x in row] if label else map(number, row)
        for k, row in enumerate(PRICES.tolist())
    ]
    header = [[corner] * bool(label and corner is not None) + head] if head else []
    return "".join(separator.join(row) + "\n" for row in header + rows[::order])


def iso(k):
    return str(DAYS[k])


def comma(x):
    return str(x).replace(".", ",")


SAVED = {
    "plain": text_of(),
    "dates": text_of(label=iso),
    "times": text_of(label=lambda k: f"{DAYS[k]} 17:30:00.5+01:00"),
    "month names": text_of(label=lambda k: f'"{DAYS[k]:%b %d, %Y}"'),
    "dates as numbers": text_of(label=lambda k: f"{DAYS[k]:%Y%m%d}", corner="Handelstag"),
    "newest first": text_of(label=iso, order=-1),
    "newest first, American": text_of(label=lambda k: f"{DAYS[k]:%m/%d/%Y}", order=-1),
    "newest first, short years": text_of(label=lambda k: f"{DAYS[k]:%d.%m.%y}", order=-1),
    "newest first, month names": text_of(label=lambda k: f"{DAYS[k]:%d-%b-%y}", order=-1),
    "newest first, serials": text_of(label=lambda k: str(45_000 + k), corner="Trade Date", order=-1),
    "newest first, after a ticker": text_of(label=lambda k: f"XAU,{DAYS[k]}", corner="Ticker,Date", order=-1),
    "through noon": text_of(label=lambda k: f"1/2/2024 {datetime.time(9 + k // 9, k % 9):%I:%M %p}"),
    "fractions of seconds": text_of(label=lambda k: f"09:30:{0.3 * k:09.6f}", corner="Time"),
    "footer": text_of(label=iso)
    + "\nSource: an exchange,,,\nCopyright 2021 by its makers, all rights reserved\n",
    "a year as the title": "2021\n" + text_of(),
    "units": text_of(label=iso).replace("\n", "\n,USD,points,EUR\n", 1),
    "R with gaps": text_of(
        " ", label=lambda k: f'"{2 * k}"', corner=None, head=[f'"{each}"' for each in NAMES]
    ),
    "German": text_of(";", comma, lambda k: f"{DAYS[k]:%d.%m.%Y}").replace("\n", "\r\n"),
    "German with thousands": text_of(";", lambda x: f"{x:_}".replace(".", ",").replace("_", ".")),
    "thousands": text_of(number=lambda x: f'"{x:,}"'),
    "quoted decimal commas": text_of(number=lambda x: f'"{comma(x)}"'),
    "tabs": text_of("\t", comma, iso),
    "blanks": text_of("  ", comma, head=[f'"{name}"' for name in NAMES]),
    "padded": text_of(" , "),
    "trailing separators": text_of(";").replace("\n", ";;\n"),
    "title": "\ufeffsep=;\nPrices, 2020 to 2021;;\n;;\n\n" + text_of(";").replace("\n", "\r\r"),
    "comments": "# closing prices\n" + text_of() + "# end",
    "numpy": "# " + text_of(number="{:.18e}".format),
    "pandas": text_of(label=str, corner=""),
    "R": text_of(label=lambda k: f'"{k + 1}"', corner=None),
    "two headers": "Price,Close,Close,Close\n"
    + text_of(label=iso, corner="Ticker").replace("\n", "\nDate,,,\n", 1),
}


@pytest.fixture
def files(tmp_path):
    (tmp_path / "prices.csv").write_text(text_of(label=iso))
    MODEL.save(tmp_path / "model.json")
    return tmp_path


@pytest.mark.parametrize("style", SAVED)
def test_a_table_as_people_save_it(cli, tmp_path, style):
    (tmp_path / "table.csv").write_bytes(SAVED[style].encode())
    cli("copula", "fit", "table.csv", "--returns", "-o", "model.json")
    ratios = PRICES[1:] / PRICES[:-1]
    wanted = Vine.fit(pseudo_obs(ratios), names=NAMES).with_margins(Margins.fit(ratios, ratios=True))
    assert (tmp_path / "model.json").read_text() == wanted.to_json() + "\n"


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (text_of(head=None), []),
        (text_of(head=None, label=iso), []),
        (text_of(head=["0", "1", "2"]), ["0", "1", "2"]),
        (text_of(head=["7203", "6758", "9984"], label=iso), ["7203", "6758", "9984"]),
        (text_of(head=["7203", "SPX", "9984"]), ["7203", "SPX", "9984"]),
    ],
    ids=range(5),
)
def test_no_row_is_lost_to_or_gained_from_the_header(cli, tmp_path, text, names):
    (tmp_path / "table.csv").write_text(text)
    cli("copula", "fit", "table.csv", "-o", "model.json")
    wanted = Vine.fit(pseudo_obs(PRICES), names=names).with_margins(PRICES)
    assert Vine.load(tmp_path / "model.json").to_json() == wanted.to_json()


def test_from_real_prices_to_scenarios(cli, data, tmp_path, wide_device):
    table = data / "data/copula/eustockmarkets.csv"
    done = cli(
        "copula", "fit", table, "--returns", "-o", "m.json", "--plot", "p.png", "--device", wide_device
    )
    assert re.search(r"^1 +(DAX, SMI|SMI, DAX) +bb1 +0.56\d+, 1.4\d+ +0.4\d+ +597\.\d+$", done.stdout, re.M)
    assert "1859 rows, 12 parameters: log-likelihood 2040.229" in done.stdout
    assert f"fitted on {wide_device}" in done.stderr
    assert len(Image.open(tmp_path / "p.png").getcolors()) > 5

    cli(
        "copula",
        "sample",
        "m.json",
        "-n",
        999,
        "--seed",
        4,
        "--margins",
        table,
        "--returns",
        "-o",
        "s.csv",
        "--device",
        wide_device,
    )
    assert (tmp_path / "s.csv").read_text().startswith("DAX,SMI,CAC,FTSE\n")
    u = Vine.load(tmp_path / "m.json").sample(999, seed=4)
    assert same_bits(numbers(tmp_path / "s.csv"), empirical_quantile(real_table(data, "eustockmarkets"), u))


def test_fit_options(cli, files):
    options = ["--columns", "OIL,gold", "--families", "frank,joe", "--criterion", "bic", "--truncation", 1]
    cli("copula", "fit", *options, "prices.csv", "-o", "m.json")
    wanted = Vine.fit(pseudo_obs(PRICES[:, [2, 0]]), "bic", families=["frank", "joe"], names=["oil", "gold"])
    assert Vine.load(files / "m.json").to_json() == wanted.with_margins(PRICES[:, [2, 0]]).to_json()


def test_a_constant_column_and_a_date_column_are_reported(cli, tmp_path):
    (tmp_path / "t.csv").write_text("day,a,b\nMon,1.5,7\nTue,2.5,7\nWed,0.5,7\n")
    said = cli("copula", "fit", "t.csv", "-o", "m.json").stderr
    assert 'left out column "day"' in said
    assert 'warning: column "b" is constant' in said


def test_doubts_are_settled_by_options_or_told(cli, tmp_path):
    (tmp_path / "t.csv").write_text(
        "a;b;n\n" + "".join(f"{k}.005;{990 + k * 7 % 9};{k * k}\n" for k in range(1, 13)) + "998;;200"
    )
    options = ["t.csv", "--decimal", "comma", "--drop-missing"]
    said = cli("copula", "fit", *options, "-o", "m.json").stderr
    assert 'column "n" looks like row numbers' in said
    assert "left out 1 of 13 rows" in said
    cli("copula", "sample", "m.json", "-n", 50, "--margins", *options, "-o", "s.npy")
    assert np.load(tmp_path / "s.npy")[:, 0].min() >= 1005


def test_long_files_are_streamed(cli, files):
    count = 700_001
    cli("copula", "sample", "model.json", "-n", count, "--seed", 2, "--start", 5, "-o", "u.npy")
    cli("copula", "sample", "model.json", "-n", count, "--seed", 2, "--start", 5, "-o", "u.csv")
    u = MODEL.sample(count, seed=2, start=5)
    assert same_bits(np.load(files / "u.npy"), u)
    np.save(files / "columns.npy", np.asfortranarray(u))
    for name in ("u.npy", "u.csv", "columns.npy"):
        assert float(
            cli("copula", "logpdf", "model.json", name, "-o", "l.npy").stdout
        ) == MODEL.log_likelihood(u)
        assert same_bits(np.load(files / "l.npy"), MODEL.log_pdf(u))
    cli("copula", "sample", "model.json", "-n", 0, "-o", "none.npy")
    assert np.load(files / "none.npy").shape == (0, 3)


def test_a_table_may_hold_halves(cli, files):
    u = MODEL.sample(20).astype(np.float16)
    np.save(files / "u.npy", u)
    cli("copula", "logpdf", "model.json", "u.npy", "-o", "l.npy")
    assert same_bits(np.load(files / "l.npy"), MODEL.log_pdf(u.astype(np.float64)))


def test_logpdf_matches_names_and_keeps_a_nan_in_its_row(cli, files):
    (files / "u.csv").write_text("OIL;note;gold;S&P 500\n;;0,5;NA\n0,3;x;0,1;20%\n1,000001;y;0;1\n")
    done = cli("copula", "logpdf", "model.json", "u.csv", "-o", "l.csv", "--clip-eps", "1e-5")
    assert done.stdout == "nan\n"
    wanted = MODEL.log_pdf([[0.5, np.nan, np.nan], [0.1, 0.2, 0.3], [0, 1, 1]], 1e-5)
    assert (files / "l.csv").read_text().startswith("log_pdf\nnan\n")
    assert same_bits(numbers(files / "l.csv"), wanted)


def test_logpdf_refuses_what_is_no_probability(refused, files):
    (files / "u.csv").write_text("gold,S&P 500,oil\n0.5,0.2,0.1\n0.3,0.9,1.002\n")
    refused(
        "copula",
        "logpdf",
        "model.json",
        "u.csv",
        "-o",
        "l.csv",
        saying='line 3, column "oil": 1.002 is no probability',
    )


def test_independent_losses_that_are_mostly_zero(cli, tmp_path):
    losses = np.maximum(-np.log(10 * Vine(2, []).sample(5000)), 0)
    np.savetxt(tmp_path / "t.csv", losses, delimiter=",", header="fire,flood", comments="")
    cli("copula", "fit", "t.csv", "-o", "m.json")
    assert Vine.load(tmp_path / "m.json").edges()[0].pair == Pair()
    cli("copula", "sample", "m.json", "-n", 100_000, "--margins", "t.csv", "-o", "s.npy")
    got, wanted = (np.quantile(each.sum(1), 0.99) for each in (np.load(tmp_path / "s.npy"), losses))
    assert got == pytest.approx(wanted, rel=0.05)


def test_names_stay_text(cli, tmp_path):
    names = ["=cmd()", 'a,"b"', "7203", "#1", "\x1b[2Jü"]
    Vine(5, [], names).save(tmp_path / "m.json")
    cli("copula", "sample", "m.json", "-n", 20, "-o", "u.csv")
    with open(tmp_path / "u.csv", newline="") as file:
        assert next(csv.reader(file)) == ["'=cmd()", *names[1:]]
    assert "\x1b" not in cli("copula", "fit", "u.csv", "-o", "again.json").stdout
    assert json.loads((tmp_path / "again.json").read_text())["var_names"] == names


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("", "holds no table"),
        ("a,b\n", "has no rows of numbers"),
        ("a\n1.5\n2.5\n", "a copula needs two or more"),
        ("a,b\n1.5,2\n", "needs at least 2 rows of numbers, not 1"),
        ("a,b\n1.5,2\n2.5,\n3.5,1\n4.5,2\n", 'line 3, column "b": the number is missing'),
        ("a,b\nNA,#N/A\n2.5,1\n3.5,1\n4.5,2\n", 'line 2, column "a": the number is missing'),
        (
            "Date,a,b\n2020-01-01,,\n2020-01-02,1,2\n2020-01-03,2,1\n",
            'line 2, column "a": the number is missing',
        ),
        ("a,b\n1.5,inf\n2.5,1\n", "the number is infinite"),
        ("a,b\n1.5,oops\n2.5,1\n3.5,1\n", 'line 2, column "b": "oops" is not a number'),
        ("1.5,oops\n2.5,1\n3.5,1\n", 'line 1, column 2: "oops" is not a number'),
        ("a,b,c\n1,2,$3.5k\n2,1,$4.5k\n", '"$3.5k" is not a number'),
        ("a,b\n1.5,2\n2.5,1,7\n3.5,1\n4.5,2\n", "line 3: has 3 fields, but the table has 2 columns"),
        ("a,b\n1.5,2\n2.5\n3.5,1\n4.5,2\n", "line 3: has only 1 of the table's 2 columns"),
        ("a,b\n1,5,2,5\n2,5,1,5\n3,5,1,25\n", "line 1: names 2 columns, but the rows have 4 fields"),
        ("a;b\n1,5;2,5\n2.5;1,5\n", '"2.5" has another decimal mark'),
        ('a,b\n"1,005",999\n"1,010",998\n', "may be a decimal mark or group thousands"),
        ("a;b\n998;1\n1.005;2\n1.010;4\n", 'line 3: the point in "1.005" may be'),
        ("d,a,b\n1/1/24,1,2\n1/2/24,2,1\n1/3/24,4,3\nTotal,7,6\n", 'line 5, column "d": "Total" is no date'),
        ("a,b\n1.5,2\n#NV,1\n2.5,3\n", 'line 3, column "a": the number is missing'),
        ("a,b\n1.5,2\nnote\n2.5,3\n3.5,1\n", "line 3: text stands between"),
        ("a,b,c\n1,2,30 kg\n2,1,40 kg\n", '"30 kg" is not a number'),
        ("a,b,c\n1,2,N/A\n2,1,N/A\n", 'no numbers in column "c"; choose others with --columns'),
        ("a,b,c\nx,y,12\n1.5,2,3\n2.5,1,4\n3.5,3,1\n", 'line 2, column "a": "x" is not a number'),
        ("7203,6758\n1.5,2.5\n2.5,1.5\n", "may be numbers or the columns' names"),
        ("a,a\n1.5,2\n2.5,1\n", 'has two columns named "a"'),
        ("a,\udce4\n1.5,2\n2.5,1\n", "not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(refused, tmp_path, text, saying):
    (tmp_path / "t.csv").write_bytes(text.encode(errors="surrogateescape"))
    refused("copula", "fit", "t.csv", "-o", "m.json", saying=saying)


def test_bad_commands_are_refused(refused, files):
    (files / "t.csv").write_text("a,b\n1.5,2\n0,1\n2.5,3\n")
    (files / "bb2.json").write_text(MODEL.to_json().replace("Clayton", "BB2"))
    fit = ("copula", "fit", "t.csv", "-o")
    refused(*fit, "m.json", "--returns", saying='line 3, column "a": --returns needs prices above 0')
    refused(
        "copula", "sample", "model.json", "-n", 1, "--margins", "t.csv", "-o", "t.csv", saying="would replace"
    )
    refused(*fit, "m.txt", saying="must end in .json")
    refused(*fit, "m.json", "--columns", "a,c", saying='no column named "c"')
    refused(*fit, "m.json", "--families", "bb2", saying='unknown family "bb2"')
    refused(*fit, "m.json", "--plot", "absent/p.png", saying="absent/p.png")
    refused(
        "copula",
        "logpdf",
        "model.json",
        "t.csv",
        "-o",
        "l.csv",
        saying="2 columns of numbers, but the model has 3",
    )
    refused("copula", "sample", "bb2.json", "-n", 1, "-o", "s.csv", saying='unknown family "BB2"')
    refused("copula", "sample", "model.json", "-n", -1, "-o", "s.csv", saying="must not be negative")
    refused("copula", "sample", "model.json", "-n", 1, "--returns", "-o", "s.csv", saying="--margins")
    if ik.is_available("webgpu"):
        refused(
            "copula",
            "sample",
            "model.json",
            "-n",
            1,
            "-o",
            "s.csv",
            "--device",
            "webgpu",
            saying="float64",
            code=3,
        )
