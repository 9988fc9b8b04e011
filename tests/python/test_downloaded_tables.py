"""Tables as data vendors and their clients write them, and the names in a plot."""

import datetime
import re
import unicodedata

import numpy as np
import pytest
from PIL import Image

import isokern as ik
from copulas import same_bits
from isokern.copula import Vine, read_table, save_pairs_plot

RNG = np.random.default_rng(3)
ROWS = 400
PRICES = (990 * np.cumprod(RNG.uniform(0.98, 1.02, (ROWS, 3)), axis=0)).round(2)
DAYS = [str(datetime.date(2020, 1, 1) + datetime.timedelta(k)) for k in range(ROWS)]
FIELDS = {
    "Close": PRICES,
    "High": PRICES + 2,
    "Open": PRICES - 1,
    "Volume": RNG.integers(1, 10**7, (ROWS, 3)),
}


@pytest.fixture
def read(tmp_path):
    def run(text, *columns, **options):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return read_table(tmp_path / "t.csv", columns or None, **options)

    return run


@pytest.fixture
def download(library):
    """A frame as yfinance.download gives it."""
    pandas = library("pandas")

    def run(tickers=("AAPL", "7203.T", "^GSPC"), by_ticker=False, fields=FIELDS):
        columns = {
            (field, ticker): table[:, k]
            for field, table in fields.items()
            for k, ticker in enumerate(tickers)
        }
        frame = pandas.DataFrame(columns, pandas.DatetimeIndex(DAYS, name="Date"))
        frame.columns.names = ["Price", "Ticker"]
        return frame.swaplevel(axis=1)[list(tickers)] if by_ticker else frame

    return run


def merged(text):
    """As a spreadsheet saves an upper row whose equal cells are merged."""
    first, rest = text.split("\n", 1)
    cells = first.split(",")
    return ",".join("" if k and cell == cells[k - 1] else cell for k, cell in enumerate(cells)) + "\n" + rest


FORMS = {
    "three rows": lambda frame: frame.to_csv(),
    "two rows": lambda frame: frame.rename_axis(None).to_csv(),
    "levels without names": lambda frame: frame.rename_axis([None, None], axis=1).to_csv(),
    "dates as a column": lambda frame: frame.reset_index().to_csv(index=False),
    "with row numbers": lambda frame: frame.reset_index().to_csv(),
    "times": lambda frame: frame.tz_localize("UTC").rename_axis("Datetime").to_csv(),
    "German": lambda frame: frame[::-1].to_csv(sep=";", decimal=",", lineterminator="\r\n"),
    "with remarks": lambda frame: frame.to_csv().replace("\n", ",checked\n"),
    "dates last": lambda frame: re.sub(r"(?m)^([^,]*),(.*)$", r"\2,\1", frame.to_csv()),
    "merged": lambda frame: merged(frame.to_csv()),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("by_ticker", [False, True])
def test_yfinance_gives_each_tickers_close(read, download, form, by_ticker):
    table = read(FORMS[form](download(by_ticker=by_ticker)), returns=True)
    assert table.names == ["AAPL", "7203.T", "^GSPC"]
    assert same_bits(table.values, PRICES[1:] / PRICES[:-1])
    assert 'took "Close" of each ticker' in table.remarks


@pytest.mark.parametrize("by_ticker", [False, True])
def test_tickers_and_fields_are_chosen_by_name(read, download, by_ticker):
    text = download(["A", "B", "C"], by_ticker, {**FIELDS, "Adj Close": PRICES / 2}).to_csv()
    assert same_bits(read(text).values, PRICES / 2)
    assert same_bits(read(text, "c", "A").values, PRICES[:, [2, 0]] / 2)
    assert same_bits(read(text, "B Open", "A Close").values, np.c_[PRICES[:, 1] - 1, PRICES[:, 0]])
    high = read(text, "High")
    assert high.names == ["A High", "B High", "C High"]
    assert same_bits(high.values, PRICES + 2)


@pytest.mark.parametrize("by_ticker", [False, True])
def test_one_ticker_keeps_its_fields(read, download, by_ticker):
    table = read(download(["7203.T"], by_ticker).to_csv())
    assert (table.names, len(table.values)) == (list(FIELDS), ROWS)
    assert table.remarks == ['left out column "Date"']


def test_a_ticker_that_failed_is_named(read, download):
    frame = download(["A", "B", "GONE"]).astype(float)
    frame.loc[:, (slice(None), "GONE")] = np.nan
    frame.insert(0, ("Adj Close", "GONE"), np.nan)
    with pytest.raises(ik.FormatError, match='no numbers in column "GONE"; choose others with columns='):
        read(frame.to_csv())
    assert same_bits(read(frame.to_csv(), "A", "B").values, PRICES[:, :2])


def dated(table, cell=str, separator=",", order=1):
    rows = [
        [day] + ["N/A" if np.isnan(x) else cell(x) for x in row]
        for day, row in zip(DAYS, table.tolist(), strict=True)
    ]
    return "".join(separator.join(row) + "\n" for row in [["Date", "a", "b", "c"], *rows[::order]])


def german(x):
    return f"{x:_.2f}".replace(".", ",").replace("_", ".")


@pytest.mark.parametrize(
    ("separator", "cell"),
    [
        (",", lambda x: f"${x}"),
        (",", lambda x: f"$ {x}"),
        (",", lambda x: f'"{"-" * (x < 0)}£{abs(x):,.2f}"'),
        (",", lambda x: f'"${x:,.2f} "' if x >= 0 else f'"(${-x:,.2f})"'),
        ("\t", lambda x: f" $ {x:,.2f} " if x >= 0 else f" $ ({-x:,.2f})"),
        (",", lambda x: f"HK${x}"),
        (",", lambda x: f"{x} USD"),
        (",", lambda x: f"₹{x}"),
        (";", lambda x: f"{german(x)} €"),
        (";", lambda x: f"{german(x)}\u00a0zł"),
        (";", lambda x: f"R$ {german(x)}"),
        (";", lambda x: f"CHF {x:_}".replace("_", "'")),
        (" ", lambda x: f"{x}€"),
    ],
)
def test_currency_signs(read, separator, cell):
    table = PRICES * RNG.choice([-1, 1], PRICES.shape)
    assert same_bits(read(dated(table, cell, separator)).values, table)


def test_money_that_may_mislead(read):
    with pytest.raises(
        ik.FormatError, match=r'line 3, column "a": "€2.5" has another currency than the "\$"'
    ):
        read("a,b\n$1.5,£1\n€2.5,£2\n")
    with pytest.raises(
        ik.FormatError, match='may be a decimal mark or group thousands; give decimal="point"'
    ):
        read("a;b\n1.250 €;1\n1.300 €;2\n")
    assert read("a;b\n1.250 €;1\n1.300 €;2\n", decimal="comma").values[0, 0] == 1250
    with pytest.raises(ik.FormatError, match="is not a number"):
        read("a,b\n$1.5M,1\n$2.5M,2\n")
    assert read("Date,a,b\n,$000,$000\n2020-01-01,1.5,2\n2020-01-02,2.5,1\n").values.tolist() == [
        [1.5, 2],
        [2.5, 1],
    ]


def test_samples_have_no_currency(tmp_path):
    (tmp_path / "taps.txt").write_text("$10\n$20\n$10\n")
    with pytest.raises(ik.FormatError, match="is not a number"):
        ik.dsp.read(tmp_path / "taps.txt")


def test_dashes_for_units_are_no_row(read):
    assert same_bits(read(dated(PRICES).replace("\n", "\n,-,-,-\n", 1)).values, PRICES)


@pytest.mark.parametrize("order", [1, -1])
def test_columns_that_ended_are_named(read, order):
    table = PRICES.copy()
    table[31:, 0] = table[366:, 2] = table[:60, 1] = np.nan
    text = dated(table, order=order)
    named = (
        'column "a" ends on 2020-01-31, column "c" ends on 2020-12-31, and column "b" starts on 2020-03-01'
    )
    for missing in "refuse", "drop":
        with pytest.raises(
            ik.FormatError, match=f'{named}; choose others with columns=, or give missing="keep"'
        ):
            read(text, missing=missing)
    kept = read(text, returns=True, missing="keep")
    assert same_bits(kept.values, table[1:] / table[:-1])
    assert named in kept.remarks
    dropped = read(text, "b", "c", returns=True, missing="drop")
    assert same_bits(dropped.values, table[61:366, 1:] / table[60:365, 1:])
    assert any('column "c" ends on 2020-12-31' in remark for remark in dropped.remarks)


def test_a_price_that_stands_still_is_named(read):
    table = PRICES.copy()
    table[31:, 1] = table[30, 1]
    assert 'column "b" last changes on 2020-01-31' in read(dated(table), returns=True).remarks


def test_a_plot_draws_letters_beyond_ascii(tmp_path):
    def drawn(name):
        vine = Vine(2, [], [name, "b"])
        save_pairs_plot(tmp_path / "p.png", [[0.5, np.nan], [0.1, 0.9]], vine)
        return np.asarray(Image.open(tmp_path / "p.png"))[:300, :300, 0] > 128

    plain, accented = drawn("Zurich"), drawn("Zürich")
    assert (accented >= plain).all()
    assert accented.sum() - plain.sum() == 2 * 4
    assert np.array_equal(accented, drawn(unicodedata.normalize("NFD", "Zürich")))
    letters = "?ÅçéİłñőøßŞž€£ЖΩ"
    assert len({drawn(letter).tobytes() for letter in letters}) == len(letters)
    assert np.array_equal(drawn("日経"), drawn("1: ??"))
