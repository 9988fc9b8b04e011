"""A call that a tracer cannot see must be refused, and never frozen into its record."""

import numpy as np
import pytest

import isokern as ik

TAPS = np.array([0.25, 0.5, 0.25])

CALLS = {
    "sort": lambda x: ik.sort(x),
    "out": lambda x: ik.scan(np.ones(6), out=x * 1),
    "second operand": lambda x: x + float(ik.searchsorted(TAPS, x)[3]),
    "list": lambda x: x + float(ik.sum([x[0].cpu(), x[1].cpu()])),
    "initial": lambda x: x + float(ik.scan(TAPS, initial=x[0])[1]),
    "correlation": lambda x: x + float(ik.copula.gaussian_pair(TAPS, TAPS, x[0])[0][0]),
    "parameter": lambda x: x + ik.copula.Pair("clayton", [x[0].cpu()]).tau,
    "several results": lambda x: ik.copula.gaussian_pair(x, x, 0.5)[0],
    "state": lambda x: ik.dsp.Filter(TAPS).process(x),
}

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.fixture
def torch(library):
    return library("torch")


@pytest.fixture(params=["cpu", "cuda"])
def x(request, present, torch):
    return torch.linspace(0.1, 0.9, 6, dtype=torch.float64, device=present(request.param))


def torch_tracers(torch):
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.autograd import forward_ad
    from torch.fx.experimental.proxy_tensor import make_fx

    def export(f, x):
        module = type("Wrapper", (torch.nn.Module,), {"forward": lambda self, x: f(x)})()
        torch.export.export(module, (x,), strict=False)

    def dual(f, x):
        with forward_ad.dual_level(), torch.no_grad():
            f(forward_ad.make_dual(x, x))

    def fake(f, x):
        with FakeTensorMode() as mode:
            f(mode.from_tensor(x))

    return {
        "jit.trace": lambda f, x: torch.jit.trace(f, x),
        "make_fx": lambda f, x: make_fx(f)(x),
        "make_fx before dispatch": lambda f, x: make_fx(f, pre_dispatch=True)(x),
        "symbolic make_fx": lambda f, x: make_fx(f, tracing_mode="symbolic")(x),
        "export": export,
        "dual": dual,
        "fake": fake,
        "fake outside its mode": lambda f, x: f(FakeTensorMode().from_tensor(x)),
        "fx": lambda f, x: torch.fx.symbolic_trace(f),
        "jvp": lambda f, x: torch.func.jvp(f, (x,), (x,)),
        "grad": lambda f, x: torch.func.grad(lambda x: f(x).sum())(x),
        "vmap": lambda f, x: torch.vmap(f)(x[None]),
        "functionalize": lambda f, x: torch.func.functionalize(f)(x),
        "autograd": lambda f, x: f(x.clone().requires_grad_()),
    }


@pytest.mark.parametrize("name", CALLS)
def test_every_tracer_of_torch_is_refused(torch, x, name):
    expected = ik.digest(CALLS[name](x))
    for tracer, trace in torch_tracers(torch).items():
        with pytest.raises(ik.InvalidArgument, match=r"cannot be traced|no gradients"):
            print(tracer, trace(CALLS[name], x))
    assert ik.digest(CALLS[name](x)) == expected


def test_what_loses_nothing_is_not_refused(torch, x):
    from torch.utils.flop_counter import FlopCounterMode

    sums = ik.scan(x)
    for mode in (
        FlopCounterMode(display=False),
        torch.device(x.device),
        torch.autograd.forward_ad.dual_level(),
        torch.inference_mode(),
    ):
        with mode:
            assert torch.equal(ik.scan(x), sums)
    with torch.no_grad():
        assert torch.equal(ik.scan(torch.nn.Parameter(x)), sums)
    assert torch.equal(torch.vmap(lambda y: y + ik.scan(x))(x[None])[0], x + sums)


def test_compiled_torch_code_calls_us_on_every_run(torch, x):
    pair = ik.copula.Pair("clayton", [2.0])

    def model(x):
        events = ik.events.Events(*(x * 2).long().expand(4, -1), 2, 2)
        smooth = ik.dsp.convolve(ik.scan(x * 2), TAPS, "same") + pair.log_pdf(x, x)
        smooth = smooth + ik.events.count(events)[0, 0, 0]
        return ik.copula.gaussian_pair(x, x, 0.5)[0] + smooth + ik.sum(x, out=torch.empty_like(x[0]))

    compiled = torch.compile(model, backend="aot_eager")
    for given in (x, x / 2, x[:4] / 3):
        assert torch.equal(compiled(given), model(given))
    with pytest.raises(torch._dynamo.exc.Unsupported):
        torch.compile(lambda x: ik.sort(x), backend="aot_eager", fullgraph=True)(x)


@pytest.mark.parametrize("name", ["sort", "second operand", "several results", "state"])
def test_every_tracer_of_jax_is_refused(library, name):
    jax = library("jax")
    x = jax.numpy.linspace(0.1, 0.9, 6)
    for trace in (
        lambda f: jax.jit(f)(x),
        lambda f: jax.vmap(f)(x[None]),
        lambda f: jax.jvp(f, (x,), (x,)),
        lambda f: jax.grad(lambda x: f(x).sum())(x),
        lambda f: jax.eval_shape(f, x),
    ):
        with pytest.raises(ik.InvalidArgument, match="cannot be traced by JAX"):
            trace(CALLS[name])


def test_a_constant_of_a_jax_trace_is_computed(library):
    jax = library("jax")
    x = jax.numpy.arange(4.0)
    assert jax.jit(lambda y: y + ik.scan(x))(x).tolist() == [0, 2, 5, 9]


def test_a_parameter_has_a_digest(torch):
    assert ik.digest(torch.nn.Parameter(torch.from_numpy(TAPS))) == ik.digest(TAPS)
