"""The dates, names and digits of a copula's table, and the times of frames."""

import json
from datetime import datetime, timedelta

import numpy as np
import pytest

from isokern.copula import Pair, Vine, pseudo_obs

U = Vine(2, [(0, 1, [], Pair("clayton", [3]))]).sample(48)
PRICES = (990 * np.cumprod(0.98 + 0.04 * U, axis=0)).round(2)
MONTHS = [(2017 + k // 12, 1 + k % 12) for k in range(48)]
NEWEST_FIRST = range(47, -1, -1)
SHUFFLED = np.random.default_rng(1).permutation(48).tolist()


def packed(k):
    return "{}{:02}".format(*MONTHS[k])


def spelled(form, start=datetime(2019, 12, 9), **step):
    return lambda k: (start + k * timedelta(**step)).strftime(form)


def prices(corner, label, rows):
    header = "" if corner is None else f"{corner},a,b\n"
    return header + "".join(f"{label(k)},{PRICES[k, 0]},{PRICES[k, 1]}\n" for k in rows)


@pytest.fixture
def fit(cli, tmp_path):
    def run(text, *options):
        (tmp_path / "t.csv").write_bytes(text.encode())
        cli("copula", "fit", "t.csv", *options, "--no-margins", "-o", "m.json")
        return Vine.load(tmp_path / "m.json")

    return run


DATED = {
    "months": ("", packed, NEWEST_FIRST),
    "months without a header": (None, packed, NEWEST_FIRST),
    "months under any name": ("Monat", packed, NEWEST_FIRST),
    "shuffled months": ("", packed, SHUFFLED),
    "years": ("", lambda k: 1970 + k, NEWEST_FIRST),
    "fractions of years": ("Unnamed: 0", lambda k: 1991 + k / 12, NEWEST_FIRST),
    "serials": ("", lambda k: 45_000 + k, NEWEST_FIRST),
    "nanoseconds": ("", lambda k: 17 * 10**17 + k, NEWEST_FIRST),
    "weeks": ("week", lambda k: f"2020-W{k + 1:02}", NEWEST_FIRST),
    "shuffled days": ("Date", lambda k: "28/{1}/{0}".format(*MONTHS[k]), SHUFFLED),
    "month and year": ("month,year", lambda k: "{1},{0}".format(*MONTHS[k]), NEWEST_FIRST),
    "date and time": ("Time,Date", lambda k: f"{k % 24}:30,2024-05-0{1 + k // 24}", NEWEST_FIRST),
    "row numbers that fall": ("", lambda k: 47 - k, range(48)),
    "shuffled ddmmyyyy": ("Tag", spelled("%d%m%Y", days=1), SHUFFLED),
    "ddmmyyyy sorted as text": (
        "Date",
        spelled("%d%m%Y", days=1),
        [*range(23, 39), *range(16), *range(39, 48), *range(16, 23)],
    ),
    "yymmdd without a header": (None, spelled("%y%m%d", days=1), NEWEST_FIRST),
    **{
        f"{form} from {year} under '{name}'": (
            name,
            spelled(form, datetime(year, 11, 1), days=31),
            NEWEST_FIRST,
        )
        for form in ("%y%m", "%m%y", "%m%Y", "%y%m%d", "%d%m%y", "%d%m%Y", "%m%d%Y")
        for name, year in (("", 2018), ("", 1998), ("Date", 2018))
    },
    **{
        f"{names} {rows}": (names, spelled(form, **step), rows)
        for names, form, step in (
            ("Date,Hour", "%Y-%m-%d,%H", {"hours": 1}),
            ("<DATE>,<TIME>", "%Y%m%d,%H%M%S", {"minutes": 70}),
            ("year,month,day,hour", "%Y,%m,%d,%H", {"hours": 13}),
            ("Date,hour,min,sec", "%d%m%Y,%H,%M,%S", {"seconds": 2001}),
        )
        for rows in (range(48), NEWEST_FIRST)
    },
}


@pytest.mark.parametrize("style", DATED)
def test_returns_are_taken_in_time_order(fit, style):
    wanted = Vine.fit(
        pseudo_obs(PRICES[1:] / PRICES[:-1]), names=[] if DATED[style][0] is None else ["a", "b"]
    )
    assert fit(prices(*DATED[style]), "--returns").to_json() == wanted.to_json()


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        (prices("", packed, [5, 4, 4, 3, 2]), "line 4: the date repeats that of line 3"),
        (
            prices("Date", lambda k: f"2020-01-{1 + k % 24}", range(48)),
            "line 26: the date repeats that of line 2",
        ),
        (prices("Time", lambda k: f"{(22 + k) % 24}:00", range(6)), "line 4: the date is out of order"),
        (prices("Date", lambda k: f"{1 + k}/{6 - k}/2020", range(5)), "may run either way"),
        (prices("Date", spelled("%y%m%d", days=1), SHUFFLED), "the date is out of order"),
        (prices("Date,Hour", spelled("%F,%H", minutes=30), range(48)), "use the rows as they stand"),
    ],
    ids=range(6),
)
def test_dates_that_give_no_order_are_refused_for_returns(fit, refused, text, saying):
    assert fit(text).names == ["a", "b"]
    refused("copula", "fit", "t.csv", "--returns", "-o", "m.json", saying=saying)


def test_hours_beside_distinct_dates_are_a_variable(fit):
    rows = "".join(f"{packed(k)},{SHUFFLED[k] % 9},{U[k, 0]}\n" for k in range(48))
    assert fit("Date,hours,pay\n" + rows).names == ["hours", "pay"]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ('"close\nprice",b', ["close\nprice", "b"]),
        ('a,"say ""b""\r\nagain"', ["a", 'say "b"\nagain']),
        ("%chg,b", ["%chg", "b"]),
        ("% change,b\n# a remark", ["% change", "b"]),
        ('%chg,"b\nc"\nEUR,USD', ["%chg", "b\nc"]),
        ("#1,#2", ["#1", "#2"]),
        ("#trades,b", ["#trades", "b"]),
        ("# of trades,b", ["# of trades", "b"]),
        ("#a,b", ["a", "b"]),
        ("# a,b", ["a", "b"]),
        ("% a,b", ["a", "b"]),
        ("a;b", ["a", "b"]),
    ],
)
def test_names_are_kept(fit, cli, tmp_path, header, names):
    model = fit(header + "\n" + "".join(f"{a},{b}\n" for a, b in U))
    assert model.to_json() == Vine.fit(pseudo_obs(U), names=names).to_json()
    cli("copula", "sample", "m.json", "-n", 9, "-o", "u.csv")
    cli("copula", "fit", "u.csv", "-o", "again.json")
    assert json.loads((tmp_path / "again.json").read_text())["var_names"] == names


@pytest.mark.parametrize(("start", "dtype"), [(2**60, np.int64), (-(2**60), np.int64), (2**63, np.uint64)])
def test_large_integers_keep_their_ranks(fit, cli, tmp_path, start, dtype):
    table = U.argsort(axis=0).argsort(axis=0).astype(dtype) + dtype(start)
    wanted = Vine.fit(pseudo_obs(U)).to_json()
    assert fit("".join(f"{a},{b}\n" for a, b in table.tolist())).to_json() == wanted
    np.save(tmp_path / "t.npy", table)
    cli("copula", "fit", "t.npy", "--no-margins", "-o", "m.json")
    assert Vine.load(tmp_path / "m.json").to_json() == wanted


def test_returns_of_large_integers_keep_their_ranks(fit):
    steps = U.argsort(axis=0).argsort(axis=0)
    table = 2**60 + np.vstack([[0, 0], steps - 20]).cumsum(axis=0)
    text = "".join(f"{a},{b}\n" for a, b in table.tolist())
    assert fit(text, "--returns").to_json() == Vine.fit(pseudo_obs(U)).to_json()


SIMULATE = ("events", "simulate", "frames.npy", "--ideal")


@pytest.mark.parametrize(
    ("corner", "label", "last", "saying"),
    [
        ("", str, "Total", "is no row number"),
        (None, str, "All", "is no row number"),
        ("id", str, "", "is no row number"),
        ("firm", "firm {}".format, "Mean:", "looks like a summary"),
    ],
)
def test_a_summary_row_is_not_fitted(refused, tmp_path, corner, label, last, saying):
    (tmp_path / "t.csv").write_text(prices(corner, label, range(48)) + f"{last},47000.5,47100.5\n")
    refused("copula", "fit", "t.csv", "-o", "m.json", saying=saying)


def test_a_category_may_be_called_total(fit):
    labelled = fit(prices("kind", lambda k: ("part", "total")[k % 2], range(48)))
    assert labelled.to_json() == fit(prices("", str, range(48))).to_json()


def test_years_above_prices_of_their_size_are_not_a_row(refused, tmp_path):
    (tmp_path / "t.csv").write_text("2030,2040\n" + "".join(f"{a},{2 * b}\n" for a, b in PRICES))
    refused("copula", "fit", "t.csv", "-o", "m.json", saying="numbers or the columns' names")


@pytest.fixture
def frames(tmp_path):
    np.save(tmp_path / "frames.npy", np.random.default_rng(1).integers(0, 255, (3, 4, 4), np.uint8))


@pytest.mark.usefixtures("frames")
@pytest.mark.parametrize(
    "text",
    [
        "0,00\n0,02\n0,04\n",
        "time\n0\n0,02\n0,04\n",
        "frame,time\n0,0\n1,20000\n2,40000\n",
        "frame;time\n;ms\n0;0\n1;20\n2;40\n",
        "frame_time_ms\n0\n20\n40\n",
        "# time of each frame\n0.0 images/0.png\n0.02 images/1.png\n0.04 images/2.png\n",
        "0000.png,0\n0001.png,20000\n0002.png,40000\n",
        "#timestamp [ns],filename\n0,0.png\n20000000,1.png\n40000000,2.png\n",
    ],
)
def test_frame_times_as_people_save_them(cli, tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    cli(*SIMULATE, "--fps", 50, "-o", "a.csv")
    cli(*SIMULATE, "--times", "t.csv", "-o", "b.csv")
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()


@pytest.mark.usefixtures("frames")
@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("0.0\n20000.0\n40000.0\n", "--time-unit"),
        ("".join(f"{17 * 10**17 + k}\n" for k in range(3)), "--time-unit"),
        ("0,0\n1,20000\n2,40000\n", "decimal commas or separators"),
        ("time [min]\n0\n1\n2\n", "is not in s, ms, us or ns"),
        ("frame,time\n0,0\n1,0,02\n2,0,04\n", "line 3: has 3 fields"),
    ],
)
def test_doubtful_frame_times_are_refused(refused, tmp_path, text, saying):
    (tmp_path / "t.csv").write_text(text)
    refused(*SIMULATE, "--times", "t.csv", "-o", "b.csv", saying=saying)
