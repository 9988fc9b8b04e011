import itertools
import pickle
import re

import numpy as np
import pytest

import isokern as ik
from copulas import FUNCTIONS, pair_of, random_pair, reference, same_bits, scaled_error
from isokern.copula import Pair, gaussian_pair

# clip_eps, then the limits: scaled for the log density, and absolute and relative for the rest.
LIMITS = {"float64": (1e-15, 1e-11, 1e-11, 1e-10), "float32": (2.0**-23, 1e-4, 5e-5, 5e-4)}


def check_reference(dtype, function, got, rows):
    clip, scaled, absolute, relative = LIMITS[dtype]
    wanted = np.array([float(row[function]) for row in rows])
    assert got.dtype == dtype
    if function == "log_pdf":
        assert scaled_error(got, wanted) <= scaled, pair_of(rows[0])
        return
    wanted = np.clip(wanted, clip, 1 - clip)
    assert np.all(np.abs(got - wanted) <= np.minimum(absolute, relative * wanted)), (
        pair_of(rows[0]),
        function,
    )


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_every_reference_row(data, device, dtype):
    if (device, dtype) == ("webgpu", "float64"):
        with pytest.raises(ik.Unsupported, match="float64"):
            gaussian_pair([0.2], [0.9], 0.7, device=device)
        return
    table = reference(data, f"pair_f{dtype[-2:]}.csv")
    assert len(table) > 2000
    clip = LIMITS[dtype][0]
    for pair, group in itertools.groupby(table, pair_of):
        rows = list(group)
        u1, u2 = (np.array([float(row[key]) for row in rows], dtype) for key in ("u1", "u2"))
        results = {name: getattr(pair, name)(u1, u2, clip, device=device) for name in FUNCTIONS}
        for name, got in results.items():
            check_reference(dtype, name, got, rows)
            assert device == "webgpu" or same_bits(got, getattr(pair, name)(u1, u2, clip, device="serial"))
        if pair.family == "gaussian":
            batch = gaussian_pair(u1, u2, *pair.parameters, clip, device=device)
            for name, got in zip(("log_pdf", "hfunc2", "hfunc1"), batch, strict=True):
                check_reference(dtype, name, got, rows)
                assert device == "webgpu" or same_bits(got, results[name])


def test_the_conditionals_have_the_meaning_of_their_misleading_names():
    result = gaussian_pair([0.2], [0.9], 0.7)
    assert result.log_pdf == pytest.approx(-2.27299121757314, rel=1e-14)
    assert result.cond_on_first == pytest.approx(0.00745253898384584, rel=1e-14)
    assert result.cond_on_second == pytest.approx(0.995596867081132, rel=1e-14)


@pytest.mark.parametrize(
    ("pair", "function", "u1", "u2", "wanted"),
    [
        (Pair("gaussian", [0.999]), "log_pdf", 0.001, 0.999, -9536.87861626542),
        (Pair("gumbel", [63.3], 180), "log_pdf", 0.002115107, 0.002104631, 8.89436433253852),
        (Pair("gumbel", [50]), "log_pdf", 1 - 1e-8, 1 - 1e-8, 20.9400696245969),
        (Pair("gumbel", [50]), "hfunc1", 1 - 1e-8, 1 - 1e-8, 0.506979739824243),
        (Pair("joe", [30]), "log_pdf", 1 - 1e-12, 1 - 1e-12, 29.6351496127786),
        (Pair("frank", [35]), "hfunc1", 0.99, 0.99, 0.772014826747669),
        (Pair("frank", [0]), "log_pdf", 0.3, 0.6, 0),
        (Pair("frank", [-2.5]), "log_pdf", 0, 0, -1.49805878437881),
        (Pair("clayton", [1e-10]), "hfunc1", 0.3, 0.6, 0.600000000006252),
    ],
    ids=str,
)
def test_inputs_that_break_other_libraries(wide_device, pair, function, u1, u2, wanted):
    got = getattr(pair, function)([u1], [u2], device=wide_device)
    assert got == pytest.approx(wanted, rel=1e-13, abs=0)


def test_float32_stops_short_of_one(device):
    def at(u):
        return np.array(gaussian_pair(np.float32([u]), np.float32([0.3]), 0.5, 1e-12, device=device))

    assert np.isfinite(at(1 - 1e-9)).all()
    assert same_bits(at(1 - 1e-9), at(1 - 2.0**-23))


def test_float32_is_used_only_when_passed_or_asked_for(wide_device):
    u = np.random.default_rng(1).random((2, 5, 7))
    narrow = u.astype(np.float32)
    assert gaussian_pair(narrow[0], u[1], 0.5, device=wide_device).log_pdf.dtype == np.float64
    assert Pair().hfunc1([0, 1], [1, 0], device=wide_device).tolist() == [1 - 1e-12, 1e-12]
    for given in (u, [ik.to_device(each, wide_device) for each in u]):
        asked = gaussian_pair(*given, 0.5, dtype="float32", device=wide_device)
        assert same_bits([np.asarray(each) for each in asked], gaussian_pair(*narrow, 0.5))
    assert same_bits(gaussian_pair(*narrow, 0.5, dtype=float), gaussian_pair(*narrow.astype(float), 0.5))


def test_what_is_no_probability_gives_nan_in_its_row(device, widest_float):
    u1 = np.array([0.3, -1e-5, 1, np.nan, 0.4, -np.inf, 7, 0.5, -0.0001, 0.2], widest_float)
    u2 = np.array([0.6, 1 + 1e-5, 0, 0.5, np.nan, np.inf, 0.5, -1, 0.5, 1.0001], widest_float)
    tame = [np.clip(np.nan_to_num(u, nan=0.5), 0, 1) for u in (u1, u2)]
    rng = np.random.default_rng(2)
    calls = [getattr(random_pair(rng), name) for name in FUNCTIONS * 6]
    for work in [*calls, lambda a, b, device: gaussian_pair(a, b, 0.5, device=device)]:
        wanted = np.where(np.arange(10) >= 3, np.nan, work(*tame, device=device))
        assert same_bits(work(u1, u2, device=device), wanted)


@pytest.mark.parametrize("count", [0, 1, 15, 17, 33, 127, 129, 4097, 300_001])
def test_a_row_does_not_depend_on_its_batch(wide_device, count):
    u1, u2 = np.random.default_rng(3).random((2, count + 3)) ** 3
    whole = np.array(gaussian_pair(u1, u2, -0.8, device="serial"))
    assert same_bits(gaussian_pair(u1[3:], u2[3:], -0.8, device=wide_device), whole[:, 3:])
    joe = Pair("joe", [3], 90)
    assert same_bits(joe.hinv1(u1[:2:-1], u2[:2:-1], device=wide_device), joe.hinv1(u1, u2)[:2:-1])


def test_densities_conditionals_and_inverses_agree():
    rng = np.random.default_rng(4)
    u1, u2 = rng.uniform(0.02, 0.98, (2, 200))
    for pair in (random_pair(rng) for _ in range(60)):
        slope = (pair.hfunc1(u1, u2 + 1e-6) - pair.hfunc1(u1, u2 - 1e-6)) / 2e-6
        assert slope == pytest.approx(np.exp(pair.log_pdf(u1, u2)), rel=1e-6, abs=1e-8), pair
        assert pair.hfunc1(u1, pair.hinv1(u1, u2)) == pytest.approx(u2, abs=1e-13), pair
        assert same_bits(pair.swapped().hfunc1(u2, u1), pair.hfunc2(u1, u2)), pair
        assert same_bits(pair.swapped().hinv1(u2, u1), pair.hinv2(u1, u2)), pair


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_extreme_parameters_give_numbers(dtype):
    edge = np.array([0, 1e-300, 1e-100, 1e-9, 0.3, 0.5, 1 - 1e-9, 1], dtype)
    u1, u2 = np.meshgrid(edge, edge)
    rhos = (-1 + 1e-16, 0, 1e-300, 1 - 1e-16)
    pairs = [Pair("gaussian", [rho]) for rho in rhos]
    pairs += [Pair("student", [rho, nu]) for rho in rhos for nu in (2, 1e3, 1e300)]
    pairs += [Pair("frank", [theta]) for theta in (-1e30, 1e-300, 1e-19, 1e4)]
    for theta, rotation in itertools.product((1e-300, 1e-19, 3e-16, 1e4, 1e30), (0, 180)):
        pairs += [
            Pair("clayton", [theta], rotation),
            *(Pair(each, [1 + theta], rotation) for each in ("gumbel", "joe")),
        ]
    for pair, name in itertools.product(pairs, FUNCTIONS):
        got = getattr(pair, name)(u1, u2, 5e-324)
        assert np.isfinite(got).all(), (pair, name)
        assert name == "log_pdf" or ((got > 0) & (got < 1)).all(), (pair, name)


def test_student_tends_to_the_gaussian():
    u1, u2 = np.random.default_rng(5).random((2, 100)) ** 9
    for name in FUNCTIONS:
        wanted = getattr(Pair("gaussian", [0.6]), name)(u1, u2)
        assert scaled_error(getattr(Pair("student", [0.6, 1e17]), name)(u1, u2), wanted) < 1e-12


def test_tau_to_and_from_the_parameter(data):
    for row in reference(data, "tau.csv"):
        pair, tau = pair_of(row), float(row["tau"])
        assert abs(pair.tau - tau) <= min(1e-12, 1e-8 * abs(tau)), pair
        assert Pair.from_tau(pair.family, tau).parameters == pytest.approx(pair.parameters, rel=1e-10, abs=0)


def test_taus_that_break_other_libraries_and_those_of_rotations():
    assert Pair("frank", [1e-5]).tau == pytest.approx(1.11111111111e-6, rel=1e-11, abs=0)
    assert Pair("joe", [2]).tau == pytest.approx(0.355065933151774, abs=1e-13)
    assert [Pair("gumbel", [2], rotation).tau for rotation in (0, 90, 180, 270)] == [0.5, -0.5, 0.5, -0.5]
    assert Pair.from_tau("clayton", -0.5, 270) == Pair("clayton", [2], 270)
    assert Pair.from_tau("student", 1 / 3, nu=4).parameters == pytest.approx((0.5, 4))


def test_outputs_may_be_given_and_may_be_the_inputs(device, widest_float):
    u = np.random.default_rng(6).random((2, 1000)).astype(widest_float)
    wanted = gaussian_pair(*u, 0.3, device=device)
    out = (np.empty(2000, widest_float)[::2], *u.copy())
    got = gaussian_pair(out[1], out[2], 0.3, device=device, out=out)
    assert all(a is b for a, b in zip(got, out, strict=True))
    assert same_bits(out, wanted)
    with pytest.raises(ik.InvalidArgument, match="two of the outputs overlap"):
        gaussian_pair(*u, 0.3, out=(out[0], out[1], out[0]))
    with pytest.raises(ik.InvalidArgument, match="overlaps an input"):
        Pair().log_pdf(u[0, 1:], u[1, 1:], out=u[0, :-1])


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_results_stay_in_the_callers_library(library, cuda, name):
    module = library(name)
    upload = module.asarray if name == "cupy" else lambda array: module.from_numpy(array).cuda()
    download = module.asnumpy if name == "cupy" else lambda array: array.cpu().numpy()
    u = np.random.default_rng(7).random((5000, 2))
    there = upload(u)
    vine = ik.copula.Vine(2, [(0, 1, [], Pair("joe", [2]))])
    for work in (
        lambda u: gaussian_pair(u[:, 0], u[:, 1], 0.4),
        lambda u: gaussian_pair(u[:, 0], u[:, 1], 0.4, dtype="float32"),
        lambda u: [
            ik.copula.pseudo_obs(u),
            ik.copula.kendall_tau_matrix(u),
            ik.copula.empirical_quantile(u, u),
        ],
        lambda u: [vine.log_pdf(u), vine.log_likelihood(u), vine.sample(5000, out=u * 0)],
    ):
        for got, wanted in zip(work(there), work(u), strict=True):
            assert type(got) is type(there)
            assert same_bits(download(got), wanted)
    assert ik.copula.Vine.fit(there).to_json() == ik.copula.Vine.fit(u).to_json()


def test_a_pair_is_a_value():
    pair = Pair(" Student ", np.array([[0.5], [4]]))
    assert (pair.family, pair.parameters, pair.rotation, pair.fitted) == ("student", (0.5, 4), 0, None)
    assert eval(repr(pair)) == pickle.loads(pickle.dumps(pair)) == pair
    assert len({pair, Pair("student", [0.5, 4]), Pair("independence")}) == 2


@pytest.mark.parametrize(
    ("work", "saying"),
    [
        (lambda: gaussian_pair([0.1, 0.2], [0.1], 0.5), "same length and shape, not (2,) and (1,)"),
        (lambda: gaussian_pair([], [], 1), "rho must lie between -1 and 1, not 1"),
        (lambda: gaussian_pair([0.1], [0.1], np.nan), "rho must lie between -1 and 1, not nan"),
        (lambda: gaussian_pair([0.1], [0.1], 0.5, 0), "clip_eps must lie between 0 and 0.5, not 0"),
        (lambda: gaussian_pair([0.1], [0.1], 0.5, 0.5), "clip_eps must lie between 0 and 0.5, not 0.5"),
        (lambda: gaussian_pair([0.1j], [0.1], 0.5), "needs real numbers, not complex128"),
        (lambda: gaussian_pair([0.1], [0.1], 0.5, dtype=int), "dtype must be float32 or float64"),
        (lambda: gaussian_pair([0.1], [0.1], 0.5, out=np.empty((3, 1))), "a tuple of three arrays"),
        (lambda: Pair("bb2", [1, 1]), 'unknown family "bb2"'),
        (lambda: Pair("tawn", [1, 1]), "takes three parameters, psi1, psi2 and theta, but got 2"),
        (lambda: Pair("bb8", [2, 1.5]), "bb8: delta must be from 0 to 1, not 1.5"),
        (lambda: Pair("tll", np.ones((3, 4))), "takes a square grid of 3 to 512 rows"),
        (lambda: Pair("tll", -np.eye(3)), "a density must be from 0"),
        (lambda: Pair.from_tau("bb1", 0.3), "tau does not decide its parameters"),
        (lambda: Pair("student", [0.5]), "takes two parameters, rho and nu, but got 1"),
        (lambda: Pair("student", [0.5, 1.9]), "nu must be finite and at least 2, not 1.9"),
        (lambda: Pair("clayton", [-0.1]), "clayton: theta must be from 0 to"),
        (lambda: Pair("gumbel", [0.9]), "gumbel: theta must be from 1 to"),
        (lambda: Pair("frank", [np.inf]), "not inf"),
        (lambda: Pair("frank", [2], 90), "the rotation must be 0, not 90"),
        (lambda: Pair("joe", [2], 45), "must be 0, 90, 180 or 270, not 45"),
        (lambda: Pair.from_tau("joe", -0.3), "needs the rotation 90 or 270"),
        (lambda: Pair.from_tau("frank", 1), "tau must lie between -1 and 1"),
        (lambda: Pair.from_tau("student", 0.3), "tau does not decide nu"),
    ],
)
def test_bad_arguments_are_named(work, saying):
    with pytest.raises(ik.InvalidArgument, match=re.escape(saying)):
        work()
