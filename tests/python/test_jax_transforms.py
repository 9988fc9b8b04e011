"""Our calls under JAX's jit, grad and vmap."""

import numpy as np
import pytest

import isokern as ik
from traced_calls import CALLS, operands_of, results_of, weights_for


@pytest.fixture
def jax(library):
    return library("jax")


def digests(results):
    return [(tuple(each.shape), str(each.dtype), ik.digest(each)) for each in results]


@pytest.mark.parametrize("name", CALLS)
def test_jit_and_vmap_give_the_bits_of_plain_calls(jax, name):
    call, batches = results_of(name), operands_of(name, (2,), "float32")
    items = [call(*map(jax.numpy.asarray, operands)) for operands in zip(*batches, strict=True)]
    assert digests(jax.jit(call)(*(each[0] for each in batches))) == digests(items[0])
    assert digests(jax.jit(jax.vmap(call))(*batches)) == digests(map(np.stack, zip(*items, strict=True)))


@pytest.mark.parametrize("name", CALLS)
def test_gradients_match_differences(jax, name):
    def loss(*operands):
        return sum(
            ((each.real + 2 * each.imag) * weights_for(each)).sum() for each in results_of(name)(*operands)
        )

    operands = operands_of(name)
    with jax.enable_x64(True):
        slopes = jax.jit(jax.grad(loss, range(len(operands))))(*operands)
    steps = [1e-6 * weights_for(each) for each in operands]
    ahead, behind = (
        loss(*(x + sign * step for x, step in zip(operands, steps, strict=True))) for sign in (1, -1)
    )
    change = sum((np.asarray(slope) * step).sum() for slope, step in zip(slopes, steps, strict=True))
    assert change == pytest.approx((ahead - behind) / 2, rel=1e-6, abs=1e-14)


def test_transforms_nest(jax):
    taps = np.array([0.25, 0.5, 0.25])

    def loss(x, scan, convolve, exp):
        return (convolve(exp(scan(x)), taps) ** 2).sum().astype(x.dtype)

    x = jax.numpy.linspace(-1, 1, 8).reshape(2, 4)
    for transform in (
        lambda f: jax.vmap(jax.grad(f)),
        lambda f: jax.grad(lambda x: jax.vmap(f)(x).sum()),
        lambda f: jax.jit(jax.vmap(jax.jacrev(jax.grad(f)))),
        lambda f: jax.grad(lambda x: jax.lax.map(jax.checkpoint(f), x).sum()),
    ):
        ours = transform(
            lambda x: loss(x, ik.scan, lambda x, h: ik.astype(ik.dsp.convolve(x, h), "float32"), ik.exp)
        )(x)
        theirs = transform(lambda x: loss(x, jax.numpy.cumsum, jax.numpy.convolve, jax.numpy.exp))(x)
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)


def test_a_captured_tracer_gets_its_gradient(jax):
    x = jax.numpy.arange(3.0)
    slope = jax.grad(lambda w: ik.fuse(lambda x: ik.sum(x * w))(x))
    assert slope(x).tolist() == jax.jit(slope)(x).tolist() == [0, 1, 2]


def test_errors_reach_the_caller(jax):
    x = jax.numpy.arange(3.0)
    with pytest.raises(ik.InvalidArgument, match="do not broadcast"):
        jax.jit(lambda x: ik.add(x, x[1:]))(x)
    with pytest.raises(Exception, match="index 3 is out of range"):
        jax.jit(ik.take)(x, jax.numpy.array([3])).block_until_ready()


@pytest.mark.parametrize(("dtype", "number"), [("float32", 2), ("float16", 0.5), ("int8", 2)])
def test_a_traced_python_number_widens_nothing(jax, dtype, number):
    scaled, x = ik.fuse(lambda x, k: x * (1 + k)), jax.numpy.arange(3, dtype=dtype)
    assert digests([jax.jit(scaled)(x, number)]) == digests([scaled(x, number)])
    each_row = jax.vmap(jax.jit(scaled))(x[None], jax.numpy.full(1, number))
    assert digests(each_row) == digests([scaled(x, number)])
    assert jax.grad(lambda k: ik.sum(scaled(x.astype("float16"), k)))(0.5) == 3


def test_no_tracer_outlives_its_trace(jax):
    x = jax.numpy.zeros(3)
    function = ik.fuse(lambda y: y * jax.numpy.exp(x))
    assert jax.jit(function)(x).tolist() == [0, 0, 0]
    assert jax.jit(jax.grad(lambda y: function(y).sum()))(x).tolist() == [1, 1, 1]
