import json
import pickle
import re

import numpy as np
import pytest

import isokern as ik
from copulas import numbers, random_edges, real_table, same_bits, scaled_error
from isokern.copula import Pair, Vine


def random_vine(seed, variables, trees=None):
    return Vine(variables, random_edges(np.random.default_rng(seed), variables, trees))


@pytest.mark.parametrize("name", ["mixed_vine", "truncated_vine"])
def test_reference_models(data, wide_device, name):
    vine = Vine.load(data / f"reference/copula/{name}.json")
    rows = numbers(data / f"reference/copula/{name}_rows.csv")
    u, log_pdf, w = rows[:, : vine.variables], rows[:, vine.variables], rows[:, vine.variables + 1 :]
    for work, given, wanted in (
        (vine.log_pdf, u, log_pdf),
        (vine.rosenblatt, u, w),
        (vine.inverse_rosenblatt, w, u),
    ):
        got = work(given, device=wide_device)
        assert scaled_error(got, wanted) <= 1e-10
        assert same_bits(got, work(given, device="serial"))
    assert vine.log_likelihood(u, device=wide_device) == ik.sum(vine.log_pdf(u))


@pytest.mark.parametrize("name", ["eustockmarkets", "uranium"])
def test_models_that_pyvinecopulib_fitted(data, wide_device, name):
    path = data / f"reference/copula/{name}_vine.json"
    vine = Vine.from_json(path.read_text())
    got = vine.log_pdf(ik.copula.pseudo_obs(real_table(data, name)), device=wide_device)
    assert scaled_error(got, numbers(data / f"reference/copula/{name}_vine_log_pdf.csv")) <= 1e-10
    written, original = json.loads(vine.to_json()), json.loads(path.read_text())
    assert written == original


@pytest.mark.parametrize(
    ("variables", "trees"), [(1, 0), (2, 1), (3, 0), (4, 3), (6, 2), (7, 6), (13, 12), (13, 5)]
)
def test_json_goes_both_ways_with_pyvinecopulib(library, variables, trees):
    peer = library("pyvinecopulib")
    edges = random_edges(np.random.default_rng(variables + trees), variables, trees, strength=0.2)
    ours = Vine(variables, edges, [f"x{k}" for k in range(variables)])
    theirs = peer.Vinecop.from_json(ours.to_json())
    u = ours.sample(200)
    assert np.log(theirs.pdf(u)) == pytest.approx(ours.log_pdf(u), abs=1e-8)
    assert theirs.rosenblatt(u) == pytest.approx(ours.rosenblatt(u), abs=1e-8)
    assert theirs.rosenblatt(ours.inverse_rosenblatt(u)) == pytest.approx(u, abs=1e-6)
    assert Vine.from_json(theirs.to_json()).edges() == ours.edges()


def test_a_structure_of_pyvinecopulibs_loads_without_pairs(library):
    peer = library("pyvinecopulib")
    assert Vine.from_json(peer.Vinecop(3).to_json()).trees == 0
    vine = Vine.from_json(peer.Vinecop.from_structure(peer.RVineStructure.simulate(9, seeds=[1])).to_json())
    assert vine.log_pdf(np.full((1, 9), 0.3)) == 0


@pytest.mark.parametrize("seed", range(12))
def test_the_density_is_the_product_over_the_edges(seed):
    rng = np.random.default_rng(seed)
    variables = int(rng.integers(2, 10))
    edges = random_edges(rng, variables, int(rng.integers(1, variables)), strength=0.25)
    u = rng.uniform(0.05, 0.95, (50, variables))
    known = {(k, frozenset()): u[:, k] for k in range(variables)}
    total = 0
    for a, b, given, pair in edges:
        first, second = known[a, frozenset(given)], known[b, frozenset(given)]
        total += pair.log_pdf(first, second)
        known[a, frozenset([*given, b])] = pair.hfunc2(first, second)
        known[b, frozenset([*given, a])] = pair.hfunc1(first, second)
    vine = Vine(variables, edges[::-1])
    assert vine.log_pdf(u) == pytest.approx(total, abs=1e-9)
    assert vine.inverse_rosenblatt(vine.rosenblatt(u)) == pytest.approx(u, abs=1e-9)
    assert same_bits(vine.rosenblatt(u)[:, vine.order[-1]], u[:, vine.order[-1]])


def test_truncation_drops_the_later_trees():
    vine = random_vine(1, 6)
    u = vine.sample(100)
    assert vine.truncated(0).log_pdf(u).tolist() == [0] * 100
    assert vine.truncated(2).edges() == vine.edges()[:9]
    assert vine.truncated(2).log_pdf(u) == pytest.approx(Vine(6, vine.edges()[:9]).log_pdf(u), abs=1e-12)
    assert vine.truncated(99).trees == 5


def test_a_sample_depends_on_the_seed_and_its_number_alone(wide_device):
    vine = random_vine(2, 5)
    start = 2**32 - 70_000
    whole = vine.sample(140_003, seed=2**63 + 5, start=start, device="cpu")
    assert same_bits(vine.sample(140_000, seed=2**63 + 5, start=start + 3, device=wide_device), whole[3:])
    assert same_bits(
        vine.sample(1, seed=2**63 + 5, start=2**32 + 1, device=wide_device), whole[70_001:70_002]
    )
    assert not np.isin(vine.sample(100, seed=5, start=start), whole).any()
    assert not np.isin(vine.sample(100, seed=2**63 + 5), whole).any()
    out = ik.to_device(np.zeros((9, 5)), wide_device)
    assert vine.sample(9, out=out) is out
    assert same_bits(out, vine.sample(9))
    assert vine.sample(0, device=wide_device).shape == (0, 5)


def test_samples_have_uniform_margins_and_the_models_taus():
    vine = random_vine(3, 7)
    count = 100_000
    u = vine.sample(count)
    assert np.abs(np.sort(u, axis=0) - np.linspace(0, 1, count)[:, None]).max() < 2 / count**0.5
    taus = ik.copula.kendall_tau_matrix(u)
    for first, second, _, pair in vine.edges()[:6]:
        assert taus[first, second] == pytest.approx(pair.tau, abs=0.008)
    assert np.abs(np.corrcoef(vine.rosenblatt(u).T) - np.eye(7)).max() < 4 / count**0.5


def test_sampling_given_the_last_variables():
    vine = random_vine(8, 4)
    given, values = vine.order[2:], np.array([[0.1, 0.9, 0.3, 0.6]])
    w = np.random.default_rng(1).random((20, 4))
    w[:, given] = vine.rosenblatt(values)[:, given]
    assert np.abs(vine.inverse_rosenblatt(w) - values)[:, given].max() < 1e-12


def test_what_is_no_probability_gives_nan_in_its_row(wide_device):
    vine = Vine(3, [(0, 1, [], Pair("frank", [3])), (1, 2, [], Pair())])
    u = vine.sample(40)
    u[5] = 0, 1, 0.5
    holed = u.copy()
    holed[5] = -1e-5, 1 + 1e-5, 0.5
    holed[[3, 20, 21, 30, 39], [2, 0, 1, 2, 0]] = np.nan, np.nan, 1.0001, -0.0001, np.inf
    assert np.isnan(vine.log_likelihood(holed[21:22], device=wide_device))
    for work in (vine.log_pdf, vine.rosenblatt, vine.inverse_rosenblatt):
        wanted = work(u)
        wanted[[3, 20, 21, 30, 39]] = np.nan
        assert same_bits(work(holed, device=wide_device), wanted)
    assert same_bits(vine.inverse_rosenblatt(holed, device=wide_device, out=holed), wanted)


def test_many_variables(wide_device):
    vine = random_vine(4, 60, 30)
    u = vine.sample(70, device=wide_device)
    assert same_bits(u, vine.sample(70, device="serial"))
    assert same_bits(vine.log_pdf(u, device=wide_device), vine.log_pdf(u, device="serial"))


def test_webgpu_is_refused_and_not_swapped(present):
    vine, u = random_vine(5, 2), np.full((4, 2), 0.5, np.float32)
    for work in (
        vine.log_pdf,
        Vine.fit,
        ik.copula.pseudo_obs,
        lambda _, device: vine.sample(1, device=device),
    ):
        with pytest.raises(ik.Unsupported, match="float64"):
            work(u, device=present("webgpu"))


def test_a_model_is_stored_whole(tmp_path):
    vine = Vine.fit(random_vine(6, 3).sample(300), names=['a "b"', "ü", "=1+1"])
    vine.save(tmp_path / "model.json")
    for copy in (Vine.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(vine))):
        assert (copy.names, copy.order, copy.edges(), copy.fitted) == (
            vine.names,
            vine.order,
            vine.edges(),
            vine.fitted,
        )
    pair = vine.edges()[0].pair
    assert pickle.loads(pickle.dumps(pair)).fitted == pair.fitted


def test_data_frames_are_matched_by_name(library):
    pandas = library("pandas")
    u = pandas.DataFrame(random_vine(7, 3).sample(200), columns=["a", "b", 7203], index=range(5, 205))
    vine = Vine.fit(u)
    assert vine.names == ["a", "b", "7203"]
    assert vine.log_pdf(u[[7203, "a", "b"]].assign(note="x")).equals(
        pandas.Series(vine.log_pdf(u.values), u.index)
    )
    assert list(vine.rosenblatt(u[["b", 7203, "a"]])) == list(u)
    assert vine.log_likelihood(u[["b", 7203, "a"]].rename(columns={"a": "A"})) == vine.log_likelihood(u)
    with pytest.warns(UserWarning, match="taken in order"):
        vine.log_pdf(u.set_axis(list("xyz"), axis=1))
    numbered = pandas.DataFrame(u.values)
    assert Vine.fit(numbered).log_likelihood(numbered[[2, 0, 1]]) == vine.log_likelihood(u)
    scenarios = vine.sample(50, margins=u[["b", 7203, "a"]] + [10, 20, 30])
    assert scenarios.mean().round(-1).to_dict() == {"a": 30, "b": 10, 7203: 20}
    assert same_bits(scenarios["a"], ik.copula.empirical_quantile(u["a"] + 30, vine.sample(50)[:, 0]))
    with pytest.raises(ik.InvalidArgument, match="no column named 'b'"):
        vine.log_pdf(u.rename(columns={"b": "c"}))


def chain():
    edges = [
        (k, k + 1 + tree, range(k + 1, k + 1 + tree), Pair("gumbel", [2]))
        for tree in range(3)
        for k in range(3 - tree)
    ]
    return json.loads(Vine(4, edges).to_json())


def test_a_model_without_variable_types_is_continuous():
    model = chain()
    del model["var_types"]
    assert Vine.from_json(json.dumps(model)).to_json() == Vine.from_json(json.dumps(chain())).to_json()


@pytest.mark.parametrize(
    ("path", "value", "saying"),
    [
        ("pair copulas/tree1/pc0/fam", "BB2", 'tree1, pc0, fam: unknown family "BB2"'),
        ("pair copulas/tree0/pc2/par/data", [0.5], "tree0, pc2: gumbel: theta must be from 1"),
        ("pair copulas/tree0/pc2/par/data", [2, 3], "pc2, par, data: must have 1 entries, not 2"),
        ("pair copulas/tree0/pc1/rot", 45, "tree0, pc1: gumbel: the rotation must be"),
        ("pair copulas/tree0/pc1", None, 'tree0: "pc1" is missing'),
        ("pair copulas/tree3", {}, "has 4 trees, but the structure has 3"),
        ("pair copulas/tree2/pc1", {}, "tree2: must have 1 edges, not 2"),
        ("structure/order", [1, 2, 2, 4], "order[2]: repeats 2"),
        ("structure/order", [0, 1, 2, 3], "order[0]: must be a whole number from 1 to 4, not 0"),
        ("structure/array/d", 10**9, "d: must be a whole number from 1 to 4096"),
        ("structure/array/t", 1.5, "t: must be a whole number from 0 to 3"),
        ("structure/array/data", [[2, 3, 4], [3], [4]], "data[1]: must have 2 entries, not 1"),
        ("structure/array/data", [[2, 2, 4], [3, 4], [4]], "data[0][1]: must be a whole number from 3 to 4"),
        ("structure/array/data", [[2, 3, 4], [4, 4], [3]], "tree1, pc0: no edge of the tree before"),
        ("structure/array/data", [[2, 3, 4], [3, 3], [4]], "tree1, pc1: no edge of the tree before"),
        ("structure", [], "structure: must be an object"),
        ("var_types", list("ccxc"), 'var_types[2]: must be "c" or "d"'),
        ("var_names", list("abca"), 'two variables have the name "a"'),
    ],
)
def test_a_malformed_model_names_the_place(path, value, saying):
    model = inner = chain()
    *parents, key = path.split("/")
    for parent in parents:
        inner = inner[parent]
    inner[key] = value
    with pytest.raises(ik.FormatError, match=re.escape(saying)):
        Vine.from_json(json.dumps(model))


@pytest.mark.parametrize(
    ("text", "saying"),
    [("", "not JSON"), ('{"a": 1', "at byte 8"), ("[" * 10**5, "limit of 32"), ("1e999", "too large")],
    ids=range(4),
)
def test_what_is_no_model_is_refused(text, saying):
    with pytest.raises(ik.FormatError, match=saying):
        Vine.from_json(text)


@pytest.mark.parametrize(
    ("edges", "saying"),
    [
        ([(0, 1, []), (1, 2, [])], "needs 3 edges, not 2"),
        ([(0, 1, []), (1, 2, []), (2, 4, [])], "(2, 4) has a variable that is not from 0 to 3"),
        ([(0, 1, []), (1, 2, []), (3, 3, [])], "(3, 3) has a variable twice"),
        ([(0, 1, []), (1, 2, []), (2, 0, [])], "is in a tree with a cycle"),
        ([(0, 1, []), (1, 0, []), (2, 3, [])], "is in a tree with a cycle"),
        (
            [(0, 1, []), (1, 2, []), (2, 3, []), (0, 3, [1]), (1, 3, [2])],
            "(0, 3 | 1) does not rest on the trees",
        ),
        (
            [(0, 1, []), (1, 2, []), (2, 3, []), (0, 1, [2]), (1, 3, [2])],
            "(0, 1 | 2) does not rest on the trees",
        ),
    ],
)
def test_edges_that_are_no_vine_are_named(edges, saying):
    with pytest.raises(ik.InvalidArgument, match=re.escape(saying)):
        Vine(4, [(*edge, Pair()) for edge in edges])


@pytest.mark.parametrize(
    ("work", "saying"),
    [
        (lambda vine: vine.log_pdf(np.ones((5, 2))), "with 3 columns, not the shape (5, 2)"),
        (lambda vine: vine.sample(-1), "the number of samples must be from 0"),
        (lambda vine: vine.sample(2, start=2**63 - 2), "start must be from 0"),
        (lambda vine: vine.sample(2, seed=-1), "the seed must be from 0"),
        (lambda vine: vine.truncated(-1), "the number of trees must be from 0"),
    ],
)
def test_bad_arguments_are_named(work, saying):
    with pytest.raises(ik.InvalidArgument, match=re.escape(saying)):
        work(Vine(3, []))


@pytest.mark.usefixtures("cuda")
def test_auto_takes_only_long_tables_to_the_gpu():
    vine = Vine(12, random_edges(np.random.default_rng(1), 12))
    ik.set_threads(4)
    try:
        for rows, expected in ((10, "cpu"), (10_000, "cuda")):
            u = vine.sample(rows, device="auto")
            assert ik.last_device().startswith(expected)
            assert same_bits(vine.log_pdf(u, device="auto"), vine.log_pdf(u, device="serial"))
            vine.log_likelihood(u, device="auto")
            assert ik.last_device().startswith(expected)
    finally:
        ik.set_threads(None)
