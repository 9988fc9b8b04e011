"""The BB families, Tawn's and TLL, and the distribution functions of all."""

import itertools
import json
import pickle

import numpy as np
import pytest

import isokern as ik
from copula_formulas import true_table
from copulas import (
    FUNCTIONS,
    LATER_FAMILIES,
    later_pair,
    random_pair,
    same_bits,
    scaled_error,
    vine_of_every_family,
)
from isokern.copula import Pair, Vine, kendall_tau, pseudo_obs

# The corners of the bounds of fits, and the middle.
MODELS = {
    "bb1": [(0.5, 1.5), (7, 7), (2**-13, 1 + 2**-10)],
    "bb6": [(1.5, 1.5), (6, 8), (1 + 2**-10, 1)],
    "bb7": [(1.5, 1), (6, 25), (1 + 2**-10, 2**-7)],
    "bb8": [(3, 0.75), (8, 2**-13), (8, 1 - 2**-20)],
    "tawn": [(0.25, 0.875, 3), (1, 0.375, 10), (2**-7, 1, 1 + 2**-10)],
}
FAR_MODELS = {"bb1": (20, 20), "bb6": (20, 20), "bb7": (30, 50), "bb8": (30, 0.9), "tawn": (1, 0.41, 60)}
# clip_eps, then the limits: scaled for the log density, and relative for the rest.
LIMITS = {"float64": (1e-15, 1e-11, 1e-11), "float32": (2.0**-23, 1e-4, 1e-4)}


def points_in_the_tails(rng, rotation, clip, dtype):
    sizes = np.concatenate([rng.random((2, 3)), (4 * clip) ** rng.random((2, 9))], axis=1) / 2
    u = np.where(rng.random(sizes.shape) < 0.5, sizes, 1 - sizes)
    # A strong dependence has its mass near a diagonal.
    u[1, ::3] = np.where(u[0] < 0.5, 1.01 * sizes[0], 1 - 1.01 * sizes[0])[::3]
    u[1] = 1 - u[1] if rotation % 180 else u[1]
    return u.astype(dtype)


@pytest.mark.parametrize("dtype", LIMITS)
@pytest.mark.parametrize("family", MODELS)
def test_the_tails_against_many_digits(library, family, dtype):
    mp = library("mpmath")
    rng = np.random.default_rng(len(dtype + family))
    clip, scaled, relative = LIMITS[dtype]
    models = MODELS[family] + [FAR_MODELS[family]] * (dtype == "float64")
    for k, parameters in enumerate(models):
        for rotation in (0, (180, 90, 270, 180)[k]):
            pair = Pair(family, parameters, rotation)
            u1, u2 = points_in_the_tails(rng, rotation, clip, dtype)
            got = {name: getattr(pair, name)(u1, u2, clip) for name in (*FUNCTIONS, "cdf")}
            wanted = true_table(mp, pair, u1, u2, (got["hinv1"], got["hinv2"]))
            assert scaled_error(got["log_pdf"], np.array(wanted["log_pdf"])) <= scaled, pair
            for name in FUNCTIONS[1:]:
                assert got[name] == pytest.approx(
                    np.clip(wanted[name], clip, 1 - clip), rel=relative, abs=0
                ), (pair, name)
            scale = np.minimum(u1, u2) if rotation == 180 else np.maximum(wanted["cdf"], clip**2)
            assert np.all(np.abs(got["cdf"] - wanted["cdf"]) <= relative * scale), pair


def test_every_device_gives_the_same_values(device, widest_float):
    rng = np.random.default_rng(1)
    u = (rng.random((2, 67)) ** 4).astype(widest_float)
    pairs = [later_pair(rng, family) for family in LATER_FAMILIES] + [Pair("student", [0.5, 3])]
    for pair, name in itertools.product(pairs, (*FUNCTIONS, "cdf")):
        got, wanted = getattr(pair, name)(*u, device=device), getattr(pair, name)(*u, device="serial")
        assert scaled_error(got, wanted) <= 1e-4 if device == "webgpu" else same_bits(got, wanted), (
            pair,
            name,
        )
        assert device == "webgpu" or same_bits(getattr(pair, name)(*u[:, 5:6], device=device), wanted[5:6])


def test_densities_conditionals_inverses_and_distribution_functions_agree():
    rng = np.random.default_rng(2)
    u1, u2 = rng.uniform(0.02, 0.98, (2, 100))
    for pair in [later_pair(rng, family) for family in LATER_FAMILIES * 4] + [
        random_pair(rng) for _ in range(30)
    ]:
        slope = (pair.cdf(u1 + 1e-6, u2) - pair.cdf(u1 - 1e-6, u2)) / 2e-6
        assert slope == pytest.approx(pair.hfunc1(u1, u2), abs=1e-7), pair
        slope = (pair.hfunc2(u1 + 1e-7, u2) - pair.hfunc2(u1 - 1e-7, u2)) / 2e-7
        assert slope == pytest.approx(np.exp(pair.log_pdf(u1, u2)), rel=1e-5, abs=1e-7), pair
        assert pair.cdf(u1, np.ones(100)) == pytest.approx(u1, abs=1e-10), pair
        assert pair.hfunc1(u1, pair.hinv1(u1, u2)) == pytest.approx(u2, abs=1e-12), pair
        assert same_bits(pair.swapped().hfunc1(u2, u1), pair.hfunc2(u1, u2)), pair
        assert same_bits(pair.swapped().hinv1(u2, u1), pair.hinv2(u1, u2)), pair
    assert np.isnan(Pair("bb1", [1, 2]).cdf([np.nan, 0.5], [0.5, 1.1])).all()


@pytest.mark.parametrize("rho", [-0.9999, -0.5, 0.3, 0.9999])
def test_the_gaussian_distribution_function_in_the_tails(library, rho):
    mp = library("mpmath")
    pair = Pair("gaussian", [rho])
    assert pair.cdf(0.5, 0.5) == pytest.approx(0.25 + np.arcsin(rho) / (2 * np.pi), rel=1e-12)
    u1, u2 = 1e-9, 2e-9 if rho > -0.9 else 1 - 2e-9 / 2
    with mp.workdps(25):
        x, y = (mp.sqrt(2) * mp.erfinv(2 * mp.mpf(u) - 1) for u in (u1, u2))
        spread = mp.sqrt(1 - mp.mpf(rho) ** 2)
        at_end = mp.npdf(x) * mp.ncdf((y - rho * x) / spread)
        pieces = [x - each for each in (4, 1, 0.3, 0.1, 0.03, 0.01, 0)]
        wanted = at_end * mp.quad(lambda t: mp.npdf(t) * mp.ncdf((y - rho * t) / spread) / at_end, pieces)
    assert pair.cdf(u1, u2) == pytest.approx(float(wanted), rel=1e-9, abs=0)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_extreme_parameters_give_numbers(dtype):
    u1, u2 = np.meshgrid(*[np.array([0, 1e-300, 1e-100, 1e-9, 0.3, 0.5, 1 - 1e-9, 1], dtype)] * 2)
    power, positive, share = (1, 1 + 3e-16, 100), (0, 2e-20, 100), (0, 2e-20, 1 - 1e-16, 1)
    ranges = {
        "bb1": (positive, power),
        "bb6": (power, power),
        "bb7": (power, positive),
        "bb8": (power, share),
        "tawn": (share, share, power),
    }
    pairs = [Pair("tll", np.zeros((3, 3))), Pair("tll", 1e15 * np.eye(30))]
    for family, each in ranges.items():
        pairs += [
            Pair(family, parameters, turn) for parameters in itertools.product(*each) for turn in (0, 180)
        ]
    for pair, name in itertools.product(pairs, (*FUNCTIONS, "cdf")):
        got = getattr(pair, name)(u1, u2, 5e-324)
        assert np.isfinite(got).all(), (pair, name)
        assert name == "log_pdf" or ((got >= 0) & (got <= 1)).all(), (pair, name)
        assert name != "cdf" or abs(pair.tau) <= 1


def test_taus_are_pyvinecopulibs_and_those_of_samples(library):
    peer = library("pyvinecopulib")
    rng = np.random.default_rng(3)
    for family in LATER_FAMILIES * 2:
        pair = later_pair(rng, family)
        assert pair.tau == pytest.approx(
            kendall_tau(*Vine(2, [(0, 1, [], pair)]).sample(4096, qmc=True).T), abs=0.003
        )
        assert family == "tll" or pair.tau == pytest.approx(
            peer.Bicop.from_json(pair.to_json()).tau, abs=1e-6
        )
    assert Pair("tawn", [1, 1, 50]).tau == pytest.approx(0.98, abs=1e-14)
    assert Pair("bb7", [30, 1e-19]).tau == pytest.approx(Pair("joe", [30]).tau, abs=1e-12)
    assert Pair("bb8", [30, 1 - 1e-16]).tau == pytest.approx(Pair("joe", [30]).tau, abs=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_models_go_both_ways_with_pyvinecopulib(library, seed):
    peer = library("pyvinecopulib")
    ours = vine_of_every_family(seed)
    theirs = peer.Vinecop.from_json(ours.to_json())
    assert json.loads(Vine.from_json(theirs.to_json()).to_json()) == json.loads(ours.to_json())
    u = ours.sample(100)
    # Before 1.0 its TLL has a least density of 1e-4 in the h-functions.
    assert np.median(np.abs(np.log(theirs.pdf(u)) - ours.log_pdf(u))) < 1e-4
    for edge in ours.edges():
        pair = peer.Bicop.from_json(edge.pair.to_json())
        assert Pair.from_json(pair.to_json()) == Vine.from_json(pair.to_json()).edges()[0].pair == edge.pair
        assert np.log(pair.pdf(u[:, :2])) == pytest.approx(edge.pair.log_pdf(*u[:, :2].T), abs=1e-8)
        limit = 1e-4 if edge.pair.family == "tll" else 1e-7
        assert pair.hfunc2(u[:, :2]) == pytest.approx(edge.pair.hfunc2(*u[:, :2].T), abs=limit)


def cbor(item):
    def head(kind, number):
        return bytes([kind << 5 | 26]) + number.to_bytes(4, "big")

    if isinstance(item, dict):
        return head(5, len(item)) + b"".join(cbor(key) + cbor(value) for key, value in item.items())
    if isinstance(item, list):
        return head(4, len(item)) + b"".join(map(cbor, item))
    if isinstance(item, str):
        return head(3, len(item)) + item.encode()
    if item is None:
        return b"\xf9\x7e\x00"
    return head(0, item) if isinstance(item, int) else b"\xfb" + np.array(item, ">f8").tobytes()


def test_the_other_forms_that_pyvinecopulib_1_0_saves(tmp_path):
    vine = vine_of_every_family(0)
    model = json.loads(vine.to_json())
    path = tmp_path / "model.cbor"
    for document in (model, {"kind": "Vinedist", "copula": vine.to_json(), "margins": []}):
        path.write_bytes(cbor(document))
        assert Vine.load(path).to_json() == Vine.from_json(json.dumps(document)).to_json() == vine.to_json()
    del model["pair copulas"]["tree4"]
    assert [edge.pair for edge in Vine.from_json(json.dumps(model)).edges()[-2:]] == [
        vine.edges()[-2].pair,
        Pair(),
    ]
    for damaged, saying in (
        (cbor(model)[:-3], "breaks off"),
        (b"\xa1\x61a" + b"\x81" * 10**5, "limit of 32"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(ik.FormatError, match=saying):
            Vine.load(path)


def test_a_tll_fit_is_pyvinecopulibs(library):
    peer = library("pyvinecopulib")
    u = pseudo_obs(Vine(2, [(0, 1, [], Pair("tawn", [0.4, 0.9, 3], 90))]).sample(1000))
    ours = Pair.fit(*u.T, families="tll")
    theirs = peer.Bicop.from_data(u, controls=peer.FitControlsBicop([peer.tll]))
    assert ours.fitted.log_likelihood == pytest.approx(theirs.loglik(), rel=0.005)
    assert ours.fitted.parameter_count == pytest.approx(theirs.npars, rel=0.02)
    assert ours.fitted.log_likelihood == ik.sum(ours.log_pdf(*u.T, 1e-10))
    for copy in (pickle.loads(pickle.dumps(ours)), Pair.from_json(ours.to_json()), ours.swapped().swapped()):
        assert (copy, copy.fitted) == (ours, ours.fitted)


def test_a_weighted_tll_fit_lies_midway_between_pyvinecopulibs_and_its_reflection(library):
    # The peer ranks a row at the upper end of its weight, and so at the lower end in reflected data.
    peer = library("pyvinecopulib")
    u = pseudo_obs(Vine(2, [(0, 1, [], Pair("gumbel", [2]))]).sample(500, seed=5))
    weights = 0.99 ** np.arange(500)
    points = np.random.default_rng(1).uniform(0.02, 0.98, (300, 2))
    controls = peer.FitControlsBicop([peer.tll], weights=weights)
    upper = peer.Bicop.from_data(u, controls=controls).hfunc1(points)
    lower = 1 - peer.Bicop.from_data(1 - u, controls=controls).hfunc1(1 - points)
    ours = Pair.fit(*u.T, families="tll", weights=weights).hfunc1(*points.T)
    reflected = Pair.fit(*(1 - u).T, families="tll", weights=weights)
    assert ours == pytest.approx(1 - reflected.hfunc1(*(1 - points).T), abs=1e-9)
    assert np.abs(upper - lower).max() > 0.02
    assert ours == pytest.approx((upper + lower) / 2, abs=0.005)


def test_tll_is_chosen_only_if_asked_for_and_better():
    x, noise = np.random.default_rng(4).standard_normal((2, 1000))
    bowl, line = (pseudo_obs(np.column_stack([x, y])).T for y in (x**2 + noise / 2, x + noise))
    assert Pair.fit(*bowl).family != "tll"
    assert [Pair.fit(*u, families=["gaussian", "tawn", "tll"]).family for u in (bowl, line)] == [
        "tll",
        "gaussian",
    ]


def test_vines_and_fits_of_all_families_are_the_same_on_every_device(wide_device):
    vine = vine_of_every_family(1)
    u = vine.sample(150, device=wide_device)
    assert same_bits(u, vine.sample(150, device="serial"))
    assert vine.inverse_rosenblatt(vine.rosenblatt(u, device=wide_device)) == pytest.approx(u, abs=1e-8)
    assert Vine.fit(u[:, :4], device=wide_device).to_json() == Vine.fit(u[:, :4], device="serial").to_json()
    assert ik.last_device() == "serial"
