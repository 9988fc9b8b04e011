"""Whole programs under same_bits."""

import copy
import importlib.util
import threading

import pytest

import isokern as ik

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::FutureWarning", "ignore::UserWarning"
)

#: Those of the models after eight steps. Users' stored results depend on them.
TRAINED = {"convolutional_network": "a13d22f05ea704e3", "Transformer": "13ff7469c661c6fc"}


@pytest.fixture
def torch(library):
    torch = library("torch")
    threads = torch.get_num_threads()
    yield torch
    torch.set_num_threads(threads)


@pytest.fixture
def ours(torch):
    return importlib.import_module("isokern.torch")


@pytest.fixture(params=["cpu", "cuda"])
def place(request, present):
    return present(request.param)


@pytest.fixture
def example(torch, root):
    spec = importlib.util.spec_from_file_location("train", root / "examples/train.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize(
    ("model", "data"), [("convolutional_network", "event_clips"), ("Transformer", "sequences")]
)
@pytest.mark.parametrize("threads", [1, 3])
def test_training_gives_the_pinned_digest(torch, ours, example, place, model, data, threads):
    torch.set_num_threads(threads)
    with ours.same_bits(seed=0):
        trained, losses = example.train(getattr(example, model), getattr(example, data), place, 8)
    assert ours.digest(trained) == TRAINED[model]
    assert losses[-1] < losses[0]


def layers(torch):
    """Those that PyTorch takes apart by the device, each with the shape of a sample."""
    nn = torch.nn
    return [
        (nn.LSTM(6, 5, 2, batch_first=True, bidirectional=True, proj_size=3), (4, 6)),
        (nn.GRU(6, 5, batch_first=True), (4, 6)),
        (nn.RNN(6, 5, nonlinearity="relu", bias=False, batch_first=True), (4, 6)),
        (nn.LSTMCell(6, 5), (6,)),
        (nn.GRUCell(6, 5), (6,)),
        (nn.TransformerEncoderLayer(8, 2, 16, dropout=0, batch_first=True), (5, 8)),
        (nn.utils.parametrizations.weight_norm(nn.ConvTranspose1d(3, 4, 4, 2)), (3, 9)),
        (
            nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.MaxPool2d(3, 2), nn.GroupNorm(2, 8)),
            (3, 9, 9),
        ),
        (nn.Sequential(nn.InstanceNorm1d(3, affine=True), nn.RMSNorm(300), nn.Linear(300, 7)), (3, 300)),
    ]


def first_of(output):
    return output[0] if isinstance(output, tuple) else output


def both_passes(torch, layer, x):
    y = first_of(layer(x))
    return [
        y,
        *torch.autograd.grad(
            (y * (torch.arange(y.numel()) % 7 - 2).to(y).view(y.shape)).sum(), [*layer.parameters()]
        ),
        *layer.buffers(),
    ]


def test_layers_have_the_values_of_torch_and_the_bits_of_the_cpu(torch, ours, place):
    for layer, shape in layers(torch):
        layer, x = layer.double(), torch.randn(3, *shape, dtype=torch.float64)
        with ours.same_bits():
            found = [
                both_passes(torch, copy.deepcopy(layer).to(device), x.to(device)) for device in ("cpu", place)
            ]
        torch.testing.assert_close(found[0], both_passes(torch, layer, x), rtol=1e-9, atol=1e-10)
        assert ours.digest(found[0]) == ours.digest(found[1]), layer


@pytest.mark.parametrize("dtype_name", ["float32", "bfloat16"])
def test_inference_depends_on_no_batch_layout_or_mode(torch, ours, place, dtype_name):
    dtype = getattr(torch, dtype_name)
    for layer, shape in layers(torch):
        layer, x = layer.eval().to(place, dtype), torch.randn(5, *shape).to(place, dtype)
        with ours.same_bits():
            digests = {ours.digest(first_of(layer(x))[2])}
            for mode in (torch.no_grad, torch.inference_mode):
                with mode():
                    digests.add(ours.digest(first_of(layer(x[2:3]))[0]))
                    digests.add(ours.digest(first_of(layer(x.movedim(1, -1).contiguous().movedim(-1, 1)))[2]))
        assert len(digests) == 1, layer


def test_results_have_the_layouts_of_torch(torch, ours):
    x, w = torch.randn(2, 3, 6, 5).contiguous(memory_format=torch.channels_last), torch.randn(4, 3, 3, 3)
    functional = torch.nn.functional
    for call in (
        lambda: x.transpose(0, 2).exp(),
        lambda: 1 + x * torch.ones(5),
        lambda: functional.conv2d(x, w),
        lambda: functional.batch_norm(x, None, None, training=True),
        lambda: functional.interpolate(functional.max_pool2d(x, 2), scale_factor=2),
        lambda: functional.dropout(x),
    ):
        with ours.same_bits():
            strides = call().stride()
        assert strides == call().stride()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {"momentum": 0.9, "nesterov": True}),
        ("SGD", {"momentum": 0.5, "dampening": 0.1}),
        ("Adam", {"amsgrad": True}),
        ("AdamW", {"maximize": True}),
        ("RMSprop", {}),
        ("NAdam", {}),
    ],
)
def test_each_form_of_an_optimizer_has_one_digest(torch, ours, place, name, options):
    def trained(device, **form):
        weights = [torch.arange(1.0, size).div(4).to(device).requires_grad_() for size in (5, 40)]
        optimizer = getattr(torch.optim, name)(weights, lr=0.03, weight_decay=0.1, **options, **form)
        for _ in range(4):
            optimizer.zero_grad()
            sum(each.sin().sum() for each in weights).backward()
            torch.nn.utils.clip_grad_norm_(weights, 2)
            optimizer.step()
        return [each.detach().cpu() for each in weights]

    forms = (
        [{}, {"foreach": False}, {"foreach": True}, {"fused": True}]
        if name in ("SGD", "Adam", "AdamW")
        else [{}]
    )
    with ours.same_bits():
        found = [trained("cpu"), *(trained(place, **form) for form in forms)]
    assert len(set(map(ours.digest, found))) == 1
    torch.testing.assert_close(found[0], trained("cpu"))


@pytest.mark.parametrize("dtype_name", [None, "bfloat16"])
def test_autocast_has_one_rule(torch, ours, place, dtype_name):
    dtype = dtype_name and getattr(torch, dtype_name)
    found = []
    for device in ("cpu", place):
        with ours.same_bits(seed=1):
            layer, x = (
                torch.nn.TransformerEncoderLayer(8, 2, 16).to(device),
                torch.randn(5, 2, 8, device=device),
            )
            with torch.autocast(device, dtype):
                narrow = layer.linear1(layer(x))
                loss = torch.nn.functional.cross_entropy(narrow[0], torch.arange(2, device=device))
                assert (narrow.dtype, narrow.softmax(0).dtype) == (dtype or torch.float16, torch.float32)
            loss.backward()
            found.append(ours.digest([each.grad for each in layer.parameters()]))
    assert found[0] == found[1]
    with torch.autocast("cpu"):
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).softmax(0).dtype == torch.bfloat16


def draws(torch, device, generator=None):
    """Each with its mean and its variance."""
    count, options = 20_000, {"device": device, "generator": generator}
    empty, weights = torch.empty(count, device=device), torch.tensor([0, 3.0, 1], device=device)
    return [
        (torch.rand(count, dtype=torch.bfloat16, **options), 0.5, 1 / 12),
        (torch.randn(count, dtype=torch.float64, **options), 0, 1),
        (torch.randint(-2, 3, (count,), **options), 0, 2),
        (torch.randperm(count, **options) / count, 0.5, 1 / 12),
        (torch.bernoulli(torch.full_like(empty, 0.2), generator=generator), 0.2, 0.16),
        (torch.normal(torch.full_like(empty, 3), 2, generator=generator), 3, 4),
        (empty.clone().exponential_(2, generator=generator), 0.5, 0.25),
        (empty.clone().geometric_(0.5, generator=generator), 2, 2),
        (torch.multinomial(weights, count, True, generator=generator), 1.25, 3 / 16),
        (torch.multinomial(weights.expand(count, 3), 2, generator=generator)[:, 1], 1.75, 3 / 16),
        (torch.nn.functional.dropout(torch.ones_like(empty), 0.2), 1, 0.25),
    ]


def test_random_numbers_have_their_laws_and_one_stream(torch, ours, place):
    for seeds_own in (False, True):
        found = []
        for device in ("cpu", place):
            with ours.same_bits(seed=3):
                found.append(
                    draws(torch, device, torch.Generator(device).manual_seed(5) if seeds_own else None)
                )
        assert ours.digest(found[0]) == ours.digest(found[1])
        for values, mean, variance in found[1]:
            assert values.double().mean().item() == pytest.approx(mean, abs=0.04 * variance**0.5)
            assert values.double().var().item() == pytest.approx(variance, rel=0.1)


def test_seeds_and_saved_states_keep_their_meaning(torch, ours):
    from torch.utils.checkpoint import checkpoint

    before = torch.get_rng_state()
    with ours.same_bits(seed=7):
        first, second = torch.rand(9), torch.rand(9)
        torch.manual_seed(7)
        assert torch.equal(torch.rand(9), first)
        assert not torch.equal(first, second)
        x = torch.ones(99, requires_grad=True)
        y = checkpoint(torch.nn.functional.dropout, x, use_reentrant=False)
        assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)
    assert torch.equal(torch.get_rng_state(), before)
    assert torch.equal(ours.same_bits(seed=7)(torch.rand)(9), first)


def test_ties_zeros_and_collisions_are_settled(torch, ours, place):
    with ours.same_bits():
        x = torch.tensor([0.0, 2, -0.0, float("nan"), 2, float("-inf")], device=place)
        assert x.sort(descending=True).indices.tolist() == [3, 1, 4, 0, 2, 5]
        assert x.topk(3).indices.tolist() == [3, 1, 4]
        assert (x * 1e30).long().tolist() == [0, 2**63 - 1, 0, 0, 2**63 - 1, -(2**63)]
        cells, turns = torch.arange(50_000, device=place) % 2, torch.arange(50_000.0, device=place)
        for written in (
            x.index_put((cells,), turns),
            x.scatter(0, cells, turns),
            x.index_copy(0, cells, turns),
        ):
            assert written[:2].tolist() == [49_998, 49_999]
        for flat in (x[:1], x[3:4], x[5:]):
            pooled = torch.nn.functional.max_pool2d(flat.expand(1, 1, 3, 3), 2, 1, return_indices=True)[1]
            assert pooled.flatten().tolist() == ([4, 5, 7, 8] if flat.isnan() else [0, 1, 3, 4])


def test_what_is_not_covered_is_named(torch, ours):
    def program(x):
        return torch.linalg.inv(x.exp()).i0().sum()

    x = torch.eye(3)
    with ours.same_bits(), pytest.raises(ik.Unsupported, match=r"aten\.linalg_inv_ex"):
        program(x)
    assert ours.audit(program, x) == ["aten.i0.default", "aten.linalg_inv_ex.default"]
    assert ours.audit(lambda: torch.nn.Linear(3, 2)(x).sum().backward()) == []
    with ours.same_bits(), pytest.raises(ik.Unsupported, match="sparse"):
        torch.nn.Embedding(3, 2, sparse=True)(torch.tensor([1])).sum().backward()


def test_mistakes_raise_what_they_do_in_torch(torch, ours):
    x = torch.ones(2, 3)
    for mistake in (
        lambda: x + x.T,
        lambda: x @ x,
        lambda: x @ x.T.double(),
        lambda: x.sum(2),
        lambda: x.div(2, rounding_mode="up"),
        lambda: torch.nn.functional.scaled_dot_product_attention(x, x, x, torch.eye(2).long()),
        lambda: x[0].add_(x),
        lambda: x.long().add_(0.5),
        lambda: x.index_add(0, torch.tensor([0, 2]), x),
        lambda: torch.nn.functional.cross_entropy(x, torch.tensor([0, 3])),
    ):
        with pytest.raises((RuntimeError, IndexError)), ours.same_bits():
            mistake()


def test_the_block_leaves_other_threads_and_later_code_alone(torch, ours):
    def plain():
        torch.manual_seed(0)
        return ours.digest(torch.nn.functional.dropout(torch.nn.Linear(3, 300)(torch.randn(9, 3))))

    expected, found = plain(), []
    with ours.same_bits():
        thread = threading.Thread(target=lambda: found.append(plain()))
        thread.start()
        thread.join()
        assert plain() != expected
    assert [*found, plain()] == [expected] * 2


def test_compiled_code_our_functions_and_meta_tensors_run_inside(torch, ours):
    def function(x):
        return ik.scan(x.exp() / 3).sum()

    x = torch.randn(1000, requires_grad=True)
    with ours.same_bits():
        found = [
            ours.digest(torch.autograd.grad(each(x), x))
            for each in (function, torch.compile(function, fullgraph=True))
        ]
        assert torch.nn.Linear(3, 2, device="meta")(torch.empty(3, device="meta")).shape == (2,)
    assert found[0] == found[1]


def test_autocast_is_the_same_in_inference_mode(torch, ours, place):
    linear, lstm = torch.nn.Linear(4, 4).to(place), torch.nn.LSTM(4, 4).to(place)
    x, targets, found = torch.randn(5, 2, 4).to(place), torch.arange(2).to(place), []
    for mode in (torch.no_grad, torch.inference_mode):
        with ours.same_bits(), mode(), torch.autocast(place, torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(linear(x[0]), targets)
            found.append(ours.digest([lstm(x), lstm(linear(x)), loss, torch.cov(x[0]), x.softmax(0)]))
    assert found[0] == found[1]


def test_packed_sequences_experts_and_tangents_have_the_values_of_torch(torch, ours, place):
    gru = torch.nn.GRU(3, 2, 2, bidirectional=True)
    x, experts = torch.randn(4, 3, 3), torch.randn(2, 8, 4)

    def program(device):
        given = x.to(device)
        outputs, final = copy.deepcopy(gru).to(device)(
            torch.nn.utils.rnn.pack_padded_sequence(given, [4, 2, 1])
        )
        ends = torch.tensor([1, 3], dtype=torch.int32, device=device)
        routed = torch._grouped_mm(given.flatten()[:24].view(3, 8), experts.to(device), ends)
        return [
            each.cpu()
            for each in (outputs.data, final, routed, *torch.func.jvp(torch.sin, (given,), (given,)))
        ]

    with ours.same_bits():
        found = program(place)
        assert ours.digest(found) == ours.digest(program("cpu"))
    torch.testing.assert_close(found, program("cpu"))


def test_distances_do_not_depend_on_the_batch(torch, ours):
    x, codes = torch.randn(40, 16), torch.randn(5, 16)
    with ours.same_bits():
        assert torch.equal(torch.cdist(x, codes)[:25], torch.cdist(x[:25], codes))


def test_generators_nested_blocks_and_workers_are_inside(torch, ours):
    @ours.same_bits(seed=2)
    def stream():
        for _ in range(2):
            yield torch.randn(3)

    with ours.same_bits(seed=2), ours.same_bits():
        expected = [torch.randn(3), torch.randn(3)]
        assert ours.audit(torch.i0, expected[0]) == ["aten.i0.default"]
    assert ours.digest(list(stream())) == ours.digest(expected)
    found = set()
    for method in ("fork", "spawn"):
        with ours.same_bits(seed=2):
            options = {"num_workers": 1, "collate_fn": torch.randn, "multiprocessing_context": method}
            found.add(ours.digest(list(torch.utils.data.DataLoader([9, 9], **options))))
    assert len(found) == 1
