import numpy as np
import pytest

import isokern as ik
from copulas import numbers, real_table, reference, same_bits
from isokern.copula import empirical_quantile, kendall_tau, kendall_tau_matrix, pseudo_obs


def tau_by_definition(x, y):
    a, b = (np.sign(each[:, None] - each) for each in (x, y))
    with np.errstate(invalid="ignore"):
        return (a * b).sum() / np.sqrt(np.abs(a).sum() * np.abs(b).sum())


@pytest.mark.parametrize("name", ["eustockmarkets", "uranium"])
def test_real_tables(data, wide_device, name):
    table = real_table(data, name)
    ranks = numbers(data / f"reference/copula/{name}_ranks.csv")
    assert same_bits(pseudo_obs(table, device=wide_device), ranks / (len(table) + 1))
    taus = kendall_tau_matrix(table, device=wide_device)
    rows = [row for row in reference(data, "kendall.csv") if row["table"] == name]
    assert len(rows) == (taus.size - len(taus)) / 2
    for row in rows:
        x, y = int(row["var1"]) - 1, int(row["var2"]) - 1
        assert taus[x, y] == taus[y, x] == pytest.approx(float(row["tau_b"]), rel=0, abs=1e-14)
    assert kendall_tau(table[:, 0], table[:, 2], device=wide_device) == taus[0, 2]
    assert np.diag(taus).tolist() == [1] * len(taus)


@pytest.mark.parametrize("rows", [0, 1, 2, 3, 24, 25, 64, 257, 700])
def test_ranks_and_taus_follow_their_definitions(wide_device, rows):
    rng = np.random.default_rng(rows)
    tied = [rng.integers(-3, 3, rows) * rng.choice([-1.0, 1.0], rows), rng.integers(0, 40, rows)]
    table = np.column_stack([*tied, rng.standard_cauchy(rows) ** 9, np.ones(rows)])
    below, equal = ((compare(table[:, None], table)).sum(1) for compare in (np.greater, np.equal))
    assert same_bits(pseudo_obs(table, device=wide_device), (below + (equal + 1) / 2) / (rows + 1))
    first = table.argsort(0, kind="stable").argsort(0) + 1
    assert same_bits(pseudo_obs(table, "first", device=wide_device), first / (rows + 1))
    wanted = [[tau_by_definition(x, y) for x in table.T] for y in table.T]
    np.testing.assert_array_equal(kendall_tau_matrix(table, device=wide_device), wanted)


@pytest.mark.parametrize("decimals", [1, 17])
def test_long_columns_rank_alike_on_every_device(wide_device, decimals):
    table = np.random.default_rng(2).standard_normal((9001, 3)).cumsum(axis=1).round(decimals)
    for rank in (pseudo_obs, kendall_tau_matrix):
        assert np.array_equal(rank(table, device=wide_device), rank(table, device="serial"))


def test_taus_that_break_other_libraries(wide_device):
    assert kendall_tau([1, 1, 2, 3], [1, 2, 2, 3], device=wide_device) == 0.8
    assert kendall_tau([-0.0, 0.0, 1], [2, 1, 3], device=wide_device) == pytest.approx(
        0.816496580927726, abs=1e-15
    )
    # Turning a rising sequence by k places makes k (n - k) pairs discordant.
    count, turn = 150_001, 70_000
    x = np.random.default_rng(1).permutation(count)
    wanted = 1 - 4 * turn * (count - turn) / (count * (count - 1))
    assert kendall_tau(x, (x + turn) % count, device=wide_device) == pytest.approx(wanted, abs=1e-15)


def test_nans_and_infinities(wide_device):
    column = np.array([np.inf, np.nan, -np.inf, 2, -np.nan, np.inf])
    assert same_bits(pseudo_obs(column, device=wide_device), [0.7, np.nan, 0.2, 0.4, np.nan, 0.7])
    assert np.isnan(kendall_tau(column, np.arange(6), device=wide_device))
    assert np.isnan(kendall_tau(np.arange(6), column, device=wide_device))


def test_empirical_quantiles_undo_the_ranks(wide_device):
    rng = np.random.default_rng(2)
    table = rng.standard_normal((301, 3)).round(1)
    assert empirical_quantile(table, pseudo_obs(table), device=wide_device) == pytest.approx(table, abs=1e-13)
    u = np.vstack([rng.random((500, 3)), [0, 1, 0.5]])
    got = empirical_quantile(table, u, device=wide_device)
    wanted = [np.quantile(column, p, method="weibull") for column, p in zip(table.T, u.T, strict=True)]
    assert got == pytest.approx(np.transpose(wanted), abs=1e-13)
    assert same_bits(got, empirical_quantile(table, u, device="serial"))
    u = [0.5, 1 + 1e-5, -1e-5, np.nan, 9, 1.0001, -0.0001, -np.inf]
    wanted = [0, 1e308, -1e308, *[np.nan] * 5]
    assert same_bits(empirical_quantile([-1e308, 1e308], u, device=wide_device), wanted)


@pytest.mark.parametrize(
    ("dtype", "starts"),
    [
        ("int64", [2**60, 2**60, 2**53 - 100]),
        ("int64", [-(2**63), -100, 2**63 - 200]),
        ("int64", [-(2**53) - 100, 2**32 - 100, 2**40]),
        ("uint64", [0, 2**63 - 100, 2**64 - 200]),
    ],
)
def test_integers_past_float64_keep_their_order(wide_device, dtype, starts):
    rng = np.random.default_rng(3)
    table = rng.choice(np.array(starts, dtype), (300, 3)) + rng.integers(0, 200, (300, 3)).astype(dtype)
    small = np.unique(table, return_inverse=True)[1].reshape(table.shape).astype(float)
    for given in table, ik.to_device(table, wide_device):
        for ties in "average", "first":
            got = pseudo_obs(given, ties, device=wide_device, out=np.empty(table.shape))
            assert same_bits(got, pseudo_obs(small, ties))
    assert same_bits(pseudo_obs(table[::-2, 1], device=wide_device), pseudo_obs(small[::-2, 1]))
    assert same_bits(kendall_tau_matrix(table, device=wide_device), kendall_tau_matrix(small))
    assert kendall_tau(table[:, 0], small[:, 0], device=wide_device) == 1
    assert kendall_tau(-small[:, 1], table[:, 1], device=wide_device) == -1


def test_each_column_of_a_data_frame_keeps_its_order(library):
    pandas = library("pandas")
    steps = np.array([2, 0, 3, 0, 1])
    small = pandas.DataFrame({"a": steps, "b": -steps, "c": steps / 4, "d": [2, 0, None, 0, 1]})
    frame = small.assign(
        a=2**60 + steps,
        b=np.uint64(2**64 - 1) - steps.astype(np.uint64),
        d=pandas.array([2 - 2**62, -(2**62), None, -(2**62), 1 - 2**62], "Int64"),
    )
    before = frame.copy()
    assert pseudo_obs(frame).equals(pseudo_obs(small))
    assert pseudo_obs(frame["d"]).equals(pseudo_obs(small["d"]))
    assert kendall_tau_matrix(frame.dropna()).equals(kendall_tau_matrix(small.dropna()))
    assert kendall_tau(frame["a"], frame["b"]) == -1
    assert frame.equals(before)
    assert pseudo_obs(frame[:0]).shape == (0, 4)


def test_data_frames_keep_their_labels(library):
    pandas = library("pandas")
    frame = pandas.DataFrame(
        {"a": [3, 1, 2], "b": pandas.array([0.5, None, 0.7], "Float64")}, index=list("xyz")
    )
    wanted = pandas.DataFrame({"a": [0.75, 0.25, 0.5], "b": [1 / 3, np.nan, 2 / 3]}, index=list("xyz"))
    assert pseudo_obs(frame).equals(wanted)
    assert pseudo_obs(frame["a"]).equals(wanted["a"])
    assert kendall_tau_matrix(frame.dropna()).loc["a", "b"] == kendall_tau(frame["a"], -frame["a"]) == -1
    assert empirical_quantile(frame.dropna()[["b", "a"]], wanted).loc["y", "a"] == 2
    with pytest.raises(ik.InvalidArgument, match="the column 'day' holds datetime"):
        pseudo_obs(frame.assign(day=pandas.date_range("2020", periods=3)))


@pytest.mark.parametrize(
    ("work", "saying"),
    [
        (lambda: pseudo_obs(np.ones((2, 2, 2))), "a vector or a table"),
        (lambda: pseudo_obs([1], "random"), "unknown ties"),
        (lambda: kendall_tau([1, 2], [1, 2, 3]), r"not \(2,\) and \(3,\)"),
        (lambda: kendall_tau([[1, 2]], [[1, 2]]), "needs two vectors"),
        (lambda: kendall_tau_matrix(np.ones((2, 5000))), "5000 columns are past the limit"),
        (lambda: empirical_quantile([[1, np.nan]], [[0.5, 0.5]]), "column 1 of the table holds nan"),
        (lambda: empirical_quantile([[1, 2]], [[0.5]]), "the table has 2 columns"),
        (lambda: empirical_quantile([], [0.5]), "the table is empty"),
    ],
)
def test_bad_arguments_are_named(work, saying):
    with pytest.raises(ik.InvalidArgument, match=saying):
        work()
