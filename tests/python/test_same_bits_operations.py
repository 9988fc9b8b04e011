"""Each operation under same_bits, forward and backward, on the samples that PyTorch tests itself with."""

import warnings

import pytest

import isokern as ik

SHARDS = 4
SAMPLES = 8
#: Of the values' largest magnitude. PyTorch has one constant of hardsigmoid's gradient in float32.
TOLERANCES = {"float64": 1e-7, "float32": 1e-4, "float16": 2e-2, "bfloat16": 1e-1, "complex64": 1e-4}
#: Parts of the names of those that need other tensors, or the storage around their samples.
LEFT_OUT = ("sparse", "masked.", "jiterator", "partial_views", "lowrank")
#: Parts of the names of those whose values are random, or not defined.
RANDOM = "attention bernoulli cauchy dropout empty exponential geometric multinomial normal rand resize uniform".split()
#: In halves, PyTorch rounds between their steps, orders ties otherwise, or gives their statistics as halves.
LOOSE_IN_HALVES = (
    "div fmod grid_sample native_batch_norm native_layer_norm remainder sort topk kthvalue median".split()
)
#: Parts of the names of those that same_bits may refuse.
UNCOVERED = """_batch_norm _unsafe_masked airy bessel cholesky chunked erfcx fractional gamma geqrf grid_sampler hash_tensor hist i0 i1
index_reduce linalg. log_ndtr logcumsumexp logdet lu margin_loss matrix_exp mode ormqr pdist pinverse polynomial qr
rrelu scatter_reduce.prod segment_reduce svd triangular_solve zeta""".split()


@pytest.fixture
def torch(library):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield library("torch")


def cases(torch, library, dtype, shard):
    library("expecttest")
    from torch.testing._internal.common_methods_invocations import op_db

    for info in op_db[shard::SHARDS]:
        name = f"{info.name}.{info.variant_test_name}"
        if dtype in info.supported_dtypes("cpu") and not any(part in name for part in LEFT_OUT):
            has_gradient = info.supports_autograd and dtype in info.supported_backward_dtypes("cpu")
            samples = list(info.sample_inputs("cpu", dtype, requires_grad=has_gradient))
            yield name, info.op, samples[:: max(len(samples) // SAMPLES, 1)]


def outputs_and_gradients(torch, operation, sample, device):
    from torch.utils._pytree import tree_leaves, tree_map_only

    def fresh(tensor):
        return tensor.detach().to(device, copy=True).requires_grad_(tensor.requires_grad)

    x, arguments, options = tree_map_only(torch.Tensor, fresh, (sample.input, sample.args, sample.kwargs))
    options = {name: device if name == "device" else value for name, value in options.items()}
    outputs = [
        each for each in tree_leaves(operation(x, *arguments, **options)) if isinstance(each, torch.Tensor)
    ]
    inputs = [each for each in tree_leaves((x, arguments, options)) if getattr(each, "requires_grad", False)]
    ends = [each for each in outputs if each.requires_grad]
    cotangents = [(torch.arange(each.numel()) % 7 - 2).to(each).view(each.shape) for each in ends]
    gradients = (
        torch.autograd.grad(ends, inputs, cotangents, materialize_grads=True) if ends and inputs else ()
    )
    return [each.detach().cpu() for each in (*outputs, *gradients)]


def under_same_bits(torch, *arguments):
    from isokern.torch import same_bits

    with same_bits(seed=0):
        return outputs_and_gradients(torch, *arguments)


def check_all(cases, dtype, check):
    failures = []
    for name, operation, samples in cases:
        try:
            for sample in samples:
                check(name, operation, sample)
        except ik.Unsupported as error:
            if not dtype.is_complex and not any(part in name for part in UNCOVERED):
                failures.append(f"{name}: {error}")
        except Exception as error:
            failures.append(f"{name}: {' '.join(str(error).split())[:300]}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize("dtype_name", TOLERANCES)
def test_values_are_those_of_torch(torch, library, dtype_name, shard):
    dtype, tolerance = getattr(torch, dtype_name), TOLERANCES[dtype_name]

    def check(name, operation, sample):
        expected = outputs_and_gradients(torch, operation, sample, "cpu")
        found = under_same_bits(torch, operation, sample, "cpu")
        if dtype.itemsize == 2 and any(part in name for part in LOOSE_IN_HALVES):
            return
        assert [(each.shape, each.dtype) for each in found] == [(each.shape, each.dtype) for each in expected]
        for ours, theirs in () if any(part in name for part in RANDOM) else zip(found, expected, strict=True):
            size = (
                max([1, *theirs[theirs.isfinite()].abs().flatten().tolist()])
                if theirs.dtype != torch.bool
                else 0
            )
            is_exact = not (theirs.is_floating_point() or theirs.is_complex())
            torch.testing.assert_close(
                ours, theirs, rtol=0, atol=0 if is_exact else tolerance * size, equal_nan=True
            )

    check_all(cases(torch, library, dtype, shard), dtype, check)


@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize("dtype_name", ["float32", "float64", "float16", "bfloat16"])
def test_bits_are_the_same_on_cuda(torch, library, cuda, dtype_name, shard):
    dtype = getattr(torch, dtype_name)

    def check(name, operation, sample):
        # These give what their memory held, or want one of their tensors on the host.
        if not any(part in name for part in ("empty", "resize", "tensor_split", "as_strided", "item.")):
            found = (under_same_bits(torch, operation, sample, device) for device in ("cpu", cuda))
            assert len({tuple(map(ik.digest, each)) for each in found}) == 1, sample.summary()

    check_all(cases(torch, library, dtype, shard), dtype, check)
