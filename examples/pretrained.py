"""The logits of two published models, with the same bits on one thread, on all, on a GPU, and in any batch.

It needs the packages transformers and timm.
"""

import argparse
import importlib
from typing import Any

import torch

from isokern.torch import digest, same_bits

TEXTS = ["The same bits on every device", "A second and somewhat longer sentence fills the batch", "Hello"]


def language_model(is_seeded: bool) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    """The model, one sample, and a batch that starts with it."""
    transformers, name = importlib.import_module("transformers"), "distilbert/distilgpt2"
    if is_seeded:
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=6))
        rows = [torch.randint(50257, (len(text.split()),)) for text in TEXTS]
    else:
        model = transformers.AutoModelForCausalLM.from_pretrained(name)
        rows = [
            torch.tensor(row) for row in transformers.AutoTokenizer.from_pretrained(name)(TEXTS).input_ids
        ]
    padded = [
        torch.nn.utils.rnn.pad_sequence(each, batch_first=True)
        for each in (rows, list(map(torch.ones_like, rows)))
    ]
    return model, {"input_ids": rows[0][None]}, {"input_ids": padded[0], "attention_mask": padded[1]}


def image_model(is_seeded: bool) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    options = {"zero_init_last": False} if is_seeded else {"pretrained": True}
    images = torch.randn(3, 3, 224, 224)
    model = importlib.import_module("timm").create_model("resnet18.a1_in1k", **options)
    return model, {"x": images[:1]}, {"x": images}


def first_logits(model: Any, inputs: dict[str, Any], device: str) -> Any:
    with torch.no_grad():
        output = model.eval().to(device)(**{name: each.to(device) for name, each in inputs.items()})
    return getattr(output, "logits", output)[0].cpu()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeded", action="store_true", help="draw the weights, and download nothing")
    is_seeded = parser.parse_args().seeded
    threads = torch.get_num_threads()
    for name, load in (("distilgpt2", language_model), ("resnet18", image_model)):
        with same_bits(seed=0):
            model, sample, batch = load(is_seeded)
        plain = first_logits(model, sample, "cpu")
        for device, count in [("cpu", 1), ("cpu", threads), *[("cuda", threads)] * torch.cuda.is_available()]:
            torch.set_num_threads(count)
            with same_bits():
                alone = first_logits(model, sample, device)
                in_batch = first_logits(model, batch, device)[: len(alone)]
            error = (alone - plain).abs().max() / plain.abs().max()
            where = device if device == "cuda" else f"cpu x {count}"
            digests = f"alone {digest(alone)}  in a batch {digest(in_batch)}"
            print(f"{name:10} {where:8} {digests}  from PyTorch {error:.1e}")


if __name__ == "__main__":
    main()
