"""Our calls under PyTorch's gradients, batching, compiler and tracers."""

import itertools
import operator

import numpy as np
import pytest

import isokern as ik
from traced_calls import CALLS, LINEAR, operands_of, results_of, weights_for

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.fixture
def torch(library):
    return library("torch")


@pytest.fixture(params=["cpu", "cuda"])
def place(request, present):
    return present(request.param)


def tensors(torch, name, place="cpu", **options):
    return [torch.tensor(each, device=place, requires_grad=True) for each in operands_of(name, **options)]


def digests(results):
    return [(tuple(each.shape), ik.digest(each.detach())) for each in results]


def gradients(torch, results, operands):
    pairs = [(each, torch.tensor(weights_for(each)).to(each)) for each in results if each.requires_grad]
    outputs, cotangents = zip(*pairs, strict=True)
    return torch.autograd.grad(outputs, operands, cotangents)


@pytest.mark.parametrize("name", CALLS)
def test_gradients_match_differences(torch, name):
    call, operands = results_of(name), tensors(torch, name)
    assert digests(call(*operands)) == digests(call(*(each.detach() for each in operands)))
    assert torch.autograd.gradcheck(call, operands)
    assert torch.autograd.gradgradcheck(call, operands, fast_mode=name not in LINEAR)


@pytest.mark.parametrize("name", CALLS)
def test_gradients_are_the_same_on_cuda(torch, cuda, name):
    found = []
    for device in ("cpu", cuda):
        operands = tensors(torch, name, device, dtype="float32")
        found.append(digests(gradients(torch, results_of(name)(*operands), operands)))
    assert found[0] == found[1]


@pytest.mark.parametrize(
    "padtype",
    [
        "constant",
        "edge",
        "wrap",
        "symmetric",
        "antisymmetric",
        "reflect",
        "antireflect",
        "smooth",
        "line",
        "mean",
    ],
)
def test_every_linear_padding_has_its_gradient(torch, padtype):
    def resampled(x, h):
        return ik.dsp.resample_poly(x, 2, 3, 0, h, padtype, 0.5 if padtype == "constant" else None)

    for length, *dtypes in [
        (1, "float64", "float64"),
        (3, "complex128", "float64"),
        (9, "float64", "complex128"),
    ]:
        operands = [
            torch.cos(torch.arange(float(size))).to(getattr(torch, dtype)).requires_grad_()
            for size, dtype in zip((length, 21), dtypes, strict=True)
        ]
        assert torch.autograd.gradcheck(resampled, operands)


def test_every_function_has_its_derivative(torch):
    for name, arity, _ in ik._core.functions():
        offset = 1 if name == "acosh" else 0
        operands = [
            torch.tensor([0.3, 0.45, 0.8], dtype=torch.float64).roll(k) + offset + k / 50
            for k in range(arity)
        ]
        function = getattr(ik, name)
        if (
            not any(word in name for word in ("bitwise", "shift", "invert"))
            and function(*operands).is_floating_point()
        ):
            assert torch.autograd.gradcheck(function, [each.requires_grad_() for each in operands]), name
    x = torch.tensor([-7.3, -0.5, 1e-3, 1.5, 40], dtype=torch.float64, requires_grad=True)
    torch.testing.assert_close(
        torch.autograd.grad(ik.lgamma(x).sum(), x)[0], x.digamma(), rtol=1e-13, atol=1e-14
    )


@pytest.mark.parametrize("values", [[0, 0, 0], [2, 0, 3], [0, 2, 0], [3, 3, 1]])
def test_zeros_and_ties_have_the_gradients_of_torch(torch, values):
    x = torch.tensor(values, dtype=torch.float64, requires_grad=True)
    for ours, theirs in (
        (ik.prod, torch.prod),
        (ik.max, torch.amax),
        (ik.norm, torch.linalg.vector_norm),
        (ik.abs, torch.abs),
        (lambda x: ik.std(x, ddof=1), torch.std),
        (lambda x: ik.scan(x, "prod"), lambda x: x.cumprod(0)),
        (lambda x: ik.scan(x, "max"), lambda x: x.cummax(0).values),
        (lambda x: ik.maximum(x, x.flip(0)), lambda x: x.maximum(x.flip(0))),
        (lambda x: ik.clip(x, 0, 3), lambda x: x.clamp(0, 3)),
        (lambda x: ik.pow(x, 1.5), lambda x: x**1.5),
    ):
        torch.testing.assert_close(gradients(torch, [ours(x)], x), gradients(torch, [theirs(x)], x))


@pytest.mark.parametrize("name", CALLS)
def test_a_batch_has_the_bits_of_its_items(torch, place, name):
    call, batches = results_of(name), tensors(torch, name, place, batch=(3,))
    for axes in itertools.product((0, None), repeat=len(batches)):
        if 0 in axes:
            operands = [each[0] if axis is None else each for each, axis in zip(batches, axes, strict=True)]
            items = [
                call(*(each[0 if axis is None else k] for each, axis in zip(batches, axes, strict=True)))
                for k in range(3)
            ]
            expected = [torch.stack(results) for results in zip(*items, strict=True)]
            found = torch.vmap(call, axes)(*operands)
            assert digests(found) == digests(expected), axes
            torch.testing.assert_close(gradients(torch, found, batches), gradients(torch, expected, batches))


@pytest.mark.parametrize("name", CALLS)
def test_each_sample_gets_its_gradient(torch, name):
    def loss(*operands):
        return sum(each.abs().sum() for each in results_of(name)(*operands))

    batches = tensors(torch, name, batch=(2,))
    expected = torch.autograd.grad(sum(loss(*items) for items in zip(*batches, strict=True)), batches[0])[0]
    torch.testing.assert_close(torch.vmap(torch.func.grad(loss))(*batches), expected)


def test_batches_of_indices_seeds_and_segments(torch):
    x = torch.arange(12.0).view(3, 4)
    index = torch.tensor([[0, 1, 1, 3], [2, 2, 2, 2], [0, 0, 1, 4]])
    for call in (
        lambda i, x: ik.scatter_add(i, x, 5),
        lambda i, x: ik.scatter_add(i, 1, 5),
        lambda i, x: ik.take(x, i, mode="wrap"),
        lambda i, x: ik.segment_sum(x, i),
        lambda i, x: ik.scan(x.expand(2, 4), segments=i),
        lambda i, x: ik.random.normal(4, seed=i[3], scale=x),
        lambda i, x: ik.dot(i, i),
    ):
        assert torch.equal(torch.vmap(call)(index, x), torch.stack(list(map(call, index, x))))
    with pytest.raises(ik.InvalidArgument, match="out of range"):
        torch.vmap(lambda i, x: ik.scatter_add(i, x, 3))(index[:2], x[:2])
    with pytest.raises(ik.InvalidArgument, match="axis -2"):
        torch.vmap(lambda x: ik.sum(x, -2))(x)


@pytest.mark.parametrize("name", CALLS)
def test_compiled_code_has_the_same_bits(torch, name):
    torch.compiler.reset()
    call, operands = results_of(name), tensors(torch, name)
    found, expected = torch.compile(call, backend="aot_eager", fullgraph=True)(*operands), call(*operands)
    assert digests(found) == digests(expected)
    assert digests(gradients(torch, found, operands)) == digests(gradients(torch, expected, operands))


@pytest.mark.parametrize("name", ["scan", "max", "conv2d", "table", "stft", "convolve", "scatter_add"])
def test_the_operator_passes_opcheck(torch, name):
    from torch.utils._python_dispatch import TorchDispatchMode

    calls = []

    class Watcher(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            if operation is torch.ops.isokern.call.default:
                calls.append(arguments)
            return operation(*arguments, **options or {})

    with Watcher():
        results_of(name)(*tensors(torch, name))
    assert set(torch.library.opcheck(torch.ops.isokern.call.default, calls[0]).values()) == {"SUCCESS"}


def test_one_compiled_graph_serves_every_batch(torch, place):
    torch.compiler.reset()
    gelu = ik.fuse(lambda x, k: x * ik.ndtr(k * x))
    taps = np.hanning(5).astype(np.float32)

    def model(x, w):
        y = ik.softmax(gelu(ik.matmul(x, w), 1.5), -1)
        return ik.sum(
            ik.dsp.rfft(ik.dsp.convolve(ik.scan(y, axis=0), taps, axis=-1), axis=-1).abs(),
            1,
            dtype=np.float32,
        )

    compiled = torch.compile(
        model, fullgraph=True, dynamic=True, backend="inductor" if place == "cuda" else "aot_eager"
    )
    w = torch.randn(7, 6, device=place, requires_grad=True)
    for rows in (11, 9, 20):
        x = torch.randn(rows, 7, device=place)
        with torch.compiler.set_stance("default" if rows == 11 else "fail_on_recompile"):
            found = compiled(x, w)
        torch.testing.assert_close(found, model(x, w))
        torch.testing.assert_close(gradients(torch, [found], w), gradients(torch, [model(x, w)], w))


def test_what_a_function_captures_gets_gradients_and_stays_current(torch):
    torch.compiler.reset()
    settings = {"weight": torch.ones(3, requires_grad=True), "shift": 1.0}
    function = ik.fuse(lambda x: x * settings["weight"] + settings["shift"])
    compiled, x = torch.compile(function, backend="aot_eager", fullgraph=True), torch.arange(3.0)
    for call in (function, compiled, function, compiled):
        y = call(x)
        assert torch.equal(y, x * settings["weight"] + 1)
        assert torch.equal(torch.autograd.grad(y.sum(), settings["weight"])[0], x)
        with torch.no_grad():
            settings["weight"] += 1
    y = function(x)
    settings["shift"] = 2.0
    assert torch.equal(function(x), y + 1)
    assert torch.equal(compiled(x), y + 1)
    slope = torch.func.grad(lambda w: ik.fuse(lambda x: x * w)(x).sum())(x + 1)
    assert torch.equal(slope, x)


def test_what_a_function_computes_from_a_parameter_is_computed_by_each_call(torch):
    weight, x = torch.zeros(3, requires_grad=True), torch.arange(3.0)
    function = ik.fuse(lambda x: x * torch.exp(weight) + weight[0].item())
    optimizer = torch.optim.Adam([weight], lr=0.5, fused=True)
    for call in (function, function, torch.compile(function, backend="aot_eager")):
        with torch.no_grad():
            torch.testing.assert_close(call(x), x * weight.exp() + weight[0])
        optimizer.zero_grad()
        call(x).sum().backward()
        torch.testing.assert_close(weight.grad, x * weight.exp())
        optimizer.step()


def test_a_fused_method_follows_its_module(torch):
    class Layer(torch.nn.Module):
        @ik.fuse
        def forward(self, x):
            return x * (2 if self.training else 3)

    layer, x = Layer(), torch.ones(2)
    compiled = torch.compile(lambda x: layer(x) + 1, backend="aot_eager")
    assert compiled(x).tolist() == [3, 3]
    layer.eval()
    assert compiled(x).tolist() == [4, 4]


def test_second_derivatives_at_zeros(torch):
    x, hessian = torch.tensor([2.0, 0, 3, 0, 0]), torch.autograd.functional.hessian
    expected = hessian(lambda x: sum(itertools.accumulate(x, operator.mul)), x)
    assert torch.equal(hessian(lambda x: ik.scan(x, "prod").sum(), x), expected)
    assert not hessian(lambda x: ik.pow(x, 0).sum(), x).any()


@pytest.mark.parametrize("name", ["convolve", "conv2d", "segment_sum", "layer norm"])
def test_batches_nest(torch, name):
    call, batches = results_of(name), tensors(torch, name, batch=(2, 3))
    found = [each.flatten(0, 1) for each in torch.vmap(torch.vmap(call))(*batches)]
    assert digests(found) == digests(torch.vmap(call)(*(each.flatten(0, 1) for each in batches)))


def test_tracers_record_the_call(torch, tmp_path):
    from torch.fx.experimental.proxy_tensor import make_fx

    class Model(torch.nn.Module):
        def forward(self, x):
            return ik.exp(ik.scan(x)) + 1

    x, other = torch.rand(2, 5), torch.rand(2, 5)
    torch.export.save(torch.export.export(Model(), (x,), strict=False), tmp_path / "model.pt2")
    for traced in (
        torch.jit.trace(Model(), x),
        make_fx(Model())(x),
        torch.export.load(tmp_path / "model.pt2").module(),
    ):
        assert torch.equal(traced(other), Model()(other))


def test_a_cuda_graph_holds_both_passes(torch, cuda):
    def both_passes(name, operands):
        results = [each for each in results_of(name)(*operands) if each.requires_grad]
        return [*results, *torch.autograd.grad(results, operands, [each.detach() for each in results])]

    for name in ("scan", "matmul", "conv2d", "rfft", "stft", "convolve", "softmax", "layer norm", "loop"):
        operands, graph = tensors(torch, name, cuda), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            found = both_passes(name, operands)
        for each in operands:
            each.detach().normal_()
        graph.replay()
        assert digests(found) == digests(
            both_passes(name, [each.detach().requires_grad_() for each in operands])
        ), name


def test_what_has_no_gradient_says_so(torch):
    x = torch.rand(8, requires_grad=True)
    horner = ik.fuse(lambda c: ik.fori_loop(0, 8, lambda k, total: total * 0.5 + c[k], 0.0))
    for call, cause in (
        (
            lambda: horner(x).backward(),
            r"test_torch_transforms.py:\d+: no gradient reaches an array that a loop",
        ),
        (lambda: ik.dsp.stft(np.ones(20), window=x)[2].abs().sum().backward(), "window no gradient"),
        (lambda: torch.func.jvp(ik.scan, (x,), (x,)), "no forward-mode"),
    ):
        with pytest.raises(ik.Unsupported, match=cause):
            call()
    with torch.autograd.forward_ad.dual_level(), pytest.raises(ik.Unsupported, match="no forward-mode"):
        ik.scan(torch.autograd.forward_ad.make_dual(x.detach(), x.detach()))
