"""Each operation under same_bits, forward and backward, on the samples that PyTorch tests itself with."""

import re
import warnings

import pytest

import isokern as ik

SHARDS = 4
SAMPLES = 8
#: Of the values' largest magnitude. PyTorch has one constant of hardsigmoid's gradient in float32.
TOLERANCES = {"float64": 1e-7, "float32": 1e-4, "float16": 2e-2, "bfloat16": 1e-1, "complex64": 1e-4}
#: Parts of the names of those that need other tensors, other cotangents, or the storage around their samples.
LEFT_OUT = ("sparse", "masked.", "jiterator", "partial_views", "chalf", "lowrank", "linalg.eig", "svd")
#: Parts of the names of those whose values are random, or not defined.
RANDOM = [
    "attention",
    "bernoulli",
    "cauchy",
    "dropout",
    "empty",
    "exponential",
    "geometric",
    "multinomial",
    "normal",
    "rand",
    "resize",
    "uniform",
]
#: In halves, PyTorch orders their ties otherwise, or rounds their statistics or quotients.
LOOSE_IN_HALVES = re.compile("sort|topk|kthvalue|median|native_.*_norm|div|fmod|remainder")
#: The operations that same_bits may refuse.
UNCOVERED = re.compile(
    r"cover (torch_nn|aten\.(_?linalg_(?!vector|cross)|cholesky|geqrf|ormqr|lu_|triangular_solve|special_|i0"
    r"|igamma|polygamma|_?histogram|mode|hash|logcumsumexp|_pdist|segment_reduce|index_reduce|rrelu|fractional"
    r"|scatter_reduce.two with a product|grid_sampler_[23]d|multi(label)?_margin|_unsafe_masked"
    r"|_batch_norm_with_update|_native_batch_norm_legit))"
)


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


def outputs_and_gradients(torch, operation, sample, device, in_float64=False):
    from torch.utils._pytree import tree_leaves, tree_map_only

    def fresh(tensor):
        widens = in_float64 and (tensor.is_floating_point() or tensor.is_complex())
        dtype = torch.promote_types(tensor.dtype, torch.float64) if widens else tensor.dtype
        return tensor.detach().to(device, dtype, copy=True).requires_grad_(tensor.requires_grad)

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
    failures = set()
    for name, operation, samples in cases:
        for sample in samples:
            try:
                check(name, operation, sample)
            except Exception as error:
                if not (
                    isinstance(error, ik.Unsupported) and (dtype.is_complex or UNCOVERED.search(str(error)))
                ):
                    failures.add(name)
                    print(name, sample.summary()[:200], " ".join(str(error).split())[:300])
    assert not failures


def is_close(torch, found, expected, tolerance):
    if not (expected.is_floating_point() or expected.is_complex()):
        return torch.equal(found, expected)
    size = max([1, *expected[expected.isfinite()].abs().flatten().tolist()])
    return torch.allclose(found.to(expected.dtype), expected, rtol=0, atol=tolerance * size, equal_nan=True)


@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize("dtype_name", TOLERANCES)
def test_values_are_those_of_torch(torch, library, dtype_name, shard):
    dtype, tolerance = getattr(torch, dtype_name), TOLERANCES[dtype_name]

    def check(name, operation, sample):
        expected = outputs_and_gradients(torch, operation, sample, "cpu")
        found = under_same_bits(torch, operation, sample, "cpu")
        if dtype.itemsize == 2 and LOOSE_IN_HALVES.search(name):
            return
        assert [(each.shape, each.dtype) for each in found] == [(each.shape, each.dtype) for each in expected]
        for k in () if any(part in name for part in RANDOM) else range(len(found)):
            # The error may be PyTorch's own, and then its result in float64 decides.
            assert is_close(torch, found[k], expected[k], tolerance) or is_close(
                torch, found[k], outputs_and_gradients(torch, operation, sample, "cpu", True)[k], tolerance
            ), f"result {k}"

    check_all(cases(torch, library, dtype, shard), dtype, check)


@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize("dtype_name", ["float32", "float64", "float16", "bfloat16"])
def test_bits_are_the_same_on_cuda(torch, library, cuda, dtype_name, shard):
    dtype = getattr(torch, dtype_name)

    def check(name, operation, sample):
        # These give what their memory held, or want one of their tensors on the host.
        if not any(part in name for part in ("empty", "resize", "tensor_split", "as_strided", "item.")):
            found = (under_same_bits(torch, operation, sample, device) for device in ("cpu", cuda))
            assert len(set(map(library("isokern.torch").digest, found))) == 1

    check_all(cases(torch, library, dtype, shard), dtype, check)
