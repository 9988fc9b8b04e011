import pickle
import statistics
import warnings
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

import isokern as ik


def noise(shape, dtype="float32", seed=0):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(shape) * 5 + 1
    return (values + 1j * rng.standard_normal(shape) if "complex" in dtype else values).astype(dtype)


def same(got, wanted):
    got, wanted = np.asarray(got), np.asarray(wanted)
    return got.dtype == wanted.dtype and np.array_equal(got, wanted, equal_nan=got.dtype.kind == "f")


def restated(x, axis):
    """The manual's formulas, one stored array at a time."""
    count = x.size // ik.sum(x, axis).size
    shifted = x - ik.max(x, axis, keepdims=True)
    total = ik.sum(ik.exp(shifted), axis, keepdims=True)
    return {
        ik.mean: ik.sum(x, axis) / count,
        ik.var: ik.sum((x - ik.sum(x, axis, keepdims=True) / count) ** 2, axis) / count,
        ik.softmax: ik.exp(shifted) / total,
        ik.log_softmax: shifted - ik.log(total),
        ik.logsumexp: ik.log(total).squeeze(axis) + ik.max(x, axis),
    }


# Rows of some lanes, a warp, a block and more, and calls of many parts of a cache.
SHAPES = [
    *(((rows, length), -1) for rows, length in [(1000, 2), (77, 13), (130, 64), (9, 500), (300, 513)]),
    *(((rows, length), -1) for rows, length in [(70, 4096), (3, 8191), (11, 16384), (5, 50_257)]),
    ((2, 3, 700, 90), 3),
    ((40, 30, 200), 1),
    ((7, 60, 20, 30), (2, 3)),
    ((300, 700), 0),
    ((20, 30), None),
]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["serial", "cpu", "cuda"])
def test_each_has_the_bits_of_its_formula(name, present, dtype):
    for shape, axis in SHAPES:
        for x in (noise(shape, dtype), noise(shape[::-1], dtype).T):
            for function, wanted in restated(x, axis).items():
                assert same(function(x, axis, device=present(name)), wanted), (function, shape)


def test_other_gpus_follow_the_formulas_too(jit_device):
    x = noise((50, 300))
    for function in (ik.var, ik.softmax):
        got, wanted = function(x, 1, device=jit_device), restated(x, 1)[function]
        assert same(got, wanted) if jit_device == "opencl" else np.allclose(got, wanted, rtol=1e-5, atol=0)


@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_a_users_formula_of_rows_has_the_bits_of_its_steps(name, present):
    def layer_norm(x, gain, shift):
        centred = x - ik.mean(x, -1)[..., None]
        spread = ik.sqrt(ik.sum(centred * centred, -1, keepdims=True) / x.size + 1e-5)
        return centred / spread * gain + shift, spread[..., 0], ik.min(x.astype("int8"), -1), x > 0

    for shape in ((3, 200, 768), (5, 5, 5)):
        arguments = noise(shape), noise(shape[-1], seed=1), noise((shape[1], 1), seed=2)
        assert all(map(same, ik.fuse(layer_norm)(*arguments, device=present(name)), layer_norm(*arguments)))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "float16", "float32", "float64", "complex64"])
def test_values_and_dtypes_are_numpys(dtype):
    x = noise((6, 5, 4), dtype if dtype != "uint32" else "uint8").astype(dtype)
    tolerance = {"float16": 1e-2, "float32": 1e-5, "complex64": 1e-5}.get(dtype, 1e-12)
    calls = [(name, {}) for name in ("any", "all", "mean", "var")] + [("std", {"ddof": 1})]
    for name, options in calls:
        for axis, keepdims in ((None, False), (1, True), ((0, -1), False)):
            wanted = getattr(np, name)(x, axis, keepdims=keepdims, **options)
            got = getattr(ik, name)(x, axis, keepdims=keepdims, **options)
            np.testing.assert_allclose(got, wanted, rtol=tolerance, strict=True)
    for order, axis in [(None, None), ("fro", (0, 2)), (1, (2, 1)), (-np.inf, (0, 1))] + [
        (order, 1) for order in (0, 1, 2, 3, np.inf, -np.inf)
    ]:
        wanted = np.linalg.norm(x, order, axis)
        np.testing.assert_allclose(ik.norm(x, order, axis), wanted, rtol=tolerance, strict=True)
    for a, b in ((x[0, 0], x[1, 1]), (x[0], x[1].T), (x, x[0, 0]), (x[0].T, x), (x, x[0, 0, 0])):
        np.testing.assert_allclose(
            ik.dot(a, b), np.dot(a, b), rtol=tolerance, atol=100 * tolerance, strict=True
        )


def test_a_variance_survives_a_large_mean():
    x = (1e4 + noise(100_000) / 50).astype("float32")
    assert abs(ik.var(x) / np.var(x.astype("float64")) - 1) < 1e-3
    assert ik.mean(np.full(100_000, 60_000, "float16")) == 60_000


def test_special_values_are_scipys():
    inf, nan = np.inf, np.nan
    x = np.array([[-inf, -inf], [inf, 0], [nan, 0], [-inf, 1000], [-1e4, -1e4]])
    assert same(ik.logsumexp(x, 1), [-inf, inf, nan, 1000, -1e4 + np.log(2)])
    assert same(ik.softmax(x, 1), [[nan, nan]] * 3 + [[0, 1], [0.5, 0.5]])
    assert same(ik.log_softmax(x[3:], 1), [[-inf, 0], [-np.log(2)] * 2])


def test_empty_inputs(wide_device):
    x = np.zeros((3, 0), "float32")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name in ("any", "all", "mean", "var"):
            assert same(getattr(ik, name)(x, 1, device=wide_device), getattr(np, name)(x, 1))
    assert same(ik.logsumexp(x, 1, device=wide_device), np.full(3, -np.inf, "float32"))
    assert same(ik.softmax(x, 1, device=wide_device), x)


@pytest.mark.parametrize(
    ("dtype", "centre"), [("float32", 1e5), ("float64", 1e14), ("int64", 2**52), ("float16", 0)]
)
def test_partial_moments_are_exact_for_any_split(wide_device, dtype, centre):
    x = (noise(3000, "float64") + centre).astype(dtype)
    exact = [Fraction(value) for value in x.tolist()]
    for kind, wanted in (
        (ik.PartialMean, statistics.mean(exact)),
        (ik.PartialVar, statistics.pvariance(exact)),
    ):
        parts = [kind(part, device=wide_device) for part in (x[1234:], x[:0], x[:1234][::-1])]
        result = sum(pickle.loads(pickle.dumps(parts))).result()
        assert same(result, kind(x).result())
        assert abs(Fraction(float(result)) / wanted - 1) < 2 * np.finfo(result.dtype).eps


def test_a_partial_variance_has_numpys_special_values():
    results = [
        ik.PartialVar(x).result() for x in ([1, np.inf], [np.nan], np.zeros(0), [1e200, -1e200], [1e150] * 9)
    ]
    assert same(results, [np.nan, np.nan, np.nan, np.inf, 0])
    with pytest.raises(ik.FormatError, match="partial variance"):
        ik.PartialVar.from_state(ik.PartialSum([1.0]).state())


def chained_product(factors):
    """The manual's order, for factors that neither overflow nor underflow."""
    chains = [np.multiply.accumulate(factors[k : k + 8])[-1] for k in range(0, len(factors), 8)]
    return chains[0] if len(chains) == 1 else chained_product(np.array(chains[:-1])) * chains[-1]


@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_products_follow_their_order(name, present):
    for length in (1, 7, 8, 9, 64, 65, 600):
        x = np.exp(noise((3, length, 2)) / 20 - 0.05)
        running = ik.scan(x, "prod", axis=1, device=present(name))
        assert same(running[1, :, 1], [chained_product(x[1, : m + 1, 1]) for m in range(length)])
        assert same(ik.prod(x, 1, device=name), running[:, -1])
        assert same(ik.prod(x, (2, 1), device=name)[0], chained_product(x[0].ravel()))


def test_a_product_overflows_only_if_its_result_does(device):
    huge, tiny, inf = 2.0**120, 2.0**-149, np.inf
    rows = [
        [huge, huge, -0.0],
        [huge, huge, tiny],
        [huge, -huge, 1],
        [tiny, 0.25, 12],
        [inf, 0, 1],
        [3, 5, np.nan],
    ]
    wanted = np.float32([-0.0, 2.0**91, -inf, 3 * tiny, np.nan, np.nan])
    # WebGPU may flush subnormals.
    kept = [0, 2] if device == "webgpu" else slice(None)
    assert same(ik.prod(np.float32(rows), 1, device=device)[kept], wanted[kept])


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float64", "complex128"])
def test_products_have_numpys_values(dtype):
    x = (
        noise((4, 70), "int8").astype(dtype) | 1
        if "int" in dtype
        else (1 + noise((4, 70), dtype) / 50).astype(dtype)
    )
    close = {"rtol": {"float16": 0.02}.get(dtype, 1e-13), "strict": True}
    check = (
        np.testing.assert_array_equal
        if x.dtype.kind in "biu"
        else partial(np.testing.assert_allclose, **close)
    )
    check(ik.prod(x, 1, keepdims=True), np.prod(x, 1, keepdims=True))
    check(ik.prod(x[:, :0], 1), np.prod(x[:, :0], 1))
    check(ik.scan(x, "prod", axis=0), np.cumprod(x, 0))
    heads = np.isin(np.arange(70), [0, 13, 14, 64])
    segments = [np.cumprod(part, 1) for part in np.split(x, [13, 14, 64], 1)]
    wanted = np.concatenate([3 * segments[0], *segments[1:]], 1)
    check(ik.scan(x, "prod", segments=heads, initial=3), wanted)
    wanted = np.where(heads, 1, np.roll(wanted, 1, 1))
    wanted[:, 0] = 3
    check(ik.scan(x, "prod", segments=heads, initial=3, exclusive=True), wanted)


def test_products_fuse_but_do_not_stream():
    x = 1 + noise((5, 30)) / 50
    fused = ik.fuse(
        lambda x: (np.prod(-x, 1), np.cumprod(-x, 1), ik.prod(ik.arange(x.shape[0])[1:]), ik.prod(x[:0]))
    )
    assert all(map(same, fused(x), (ik.prod(-x, 1), ik.scan(-x, "prod"), 24, np.float32(1))))
    with pytest.raises(ik.InvalidArgument, match="whole array"):
        ik.RunningScan("prod")


def test_numpys_calls_fuse():
    z = noise((4, 9), "complex128")
    fused = ik.fuse(
        lambda z: (np.std(z.real, axis=1) + np.linalg.norm(z), np.mean(z, 0), z.imag.dot(z.real[0]))
    )
    wanted = ik.std(z.real, 1) + ik.norm(z), ik.mean(z, 0), ik.dot(z.imag, z.real[0])
    assert all(map(same, fused(z), wanted))


def test_out_may_be_the_input():
    x = noise((400, 1000))
    wanted = ik.softmax(x, 1)
    assert ik.softmax(x, 1, out=x) is x
    assert same(x, wanted)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ik.mean([1, 2], 1), "mean: axis 1 does not exist"),
        (lambda: ik.mean([1, 2], dtype="int32"), "must be a float"),
        (lambda: ik.dot([1], [1, 2]), "differ in length"),
        (lambda: ik.norm(np.ones((2, 2)), 2), "a matrix has the orders"),
        (lambda: ik.softmax([1j]), "complex128 is not supported"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ik.InvalidArgument, match=message):
        call()
