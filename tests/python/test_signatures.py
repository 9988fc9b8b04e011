"""The public signatures and docstrings, from which the API reference is drawn."""

import importlib
import inspect
import os
import re
import subprocess
import sys
import typing

import pytest

import isokern as ik

MODULES = ["isokern", *(f"isokern.{name}" for name in ("copula", "dsp", "events", "mpi", "random"))]
CALLED_BY_USERS = {"__init__", "__new__", "__call__"}


def is_our_source(function):
    """Named tuples and dataclasses have methods that Python writes."""
    return inspect.isfunction(function) and function.__code__.co_filename.startswith(ik.__path__[0])


def public_objects(module):
    """Functions and classes, with the methods and properties that isokern gives those."""
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            continue
        yield name, value
        for key in dir(value) if inspect.isclass(value) else ():
            member = inspect.getattr_static(value, key)
            function = member.fget if isinstance(member, property) else getattr(member, "__func__", member)
            if (key in CALLED_BY_USERS or not key.startswith("_")) and is_our_source(function):
                yield f"{name}.{key}", function


def faults_of(name, value):
    text = (value.__doc__ or "").strip()
    # Those two kinds of class make up a docstring from their fields.
    if (not text or text.startswith(f"{name}(")) and not name.endswith(("__init__", "__new__")):
        yield "no docstring"
    annotations = {}
    if inspect.isclass(value):
        annotations = {key: each for key, each in inspect.get_annotations(value).items() if key[0] != "_"}
    elif inspect.isfunction(value):
        signature = inspect.signature(value)
        annotations = {key: each.annotation for key, each in signature.parameters.items()}
        annotations["return"] = signature.return_annotation
    for key, annotation in annotations.items():
        if annotation is inspect.Signature.empty and key not in ("self", "cls"):
            yield f"{key} has no annotation"
        elif re.search(r"(?<!dtype\[)\bAny\b", str(annotation)):
            yield f"{key} is {annotation}"


def faults_in(module):
    return [f"{name}: {fault}" for name, value in public_objects(module) for fault in faults_of(name, value)]


@pytest.mark.parametrize("name", MODULES)
def test_public_names_are_typed_and_documented(name):
    assert faults_in(importlib.import_module(name)) == []


def test_the_names_for_torch_are_typed_and_documented(library):
    library("torch")
    assert faults_in(importlib.import_module("isokern.torch")) == []


def test_each_kind_of_fault_is_found():
    def careless(x, y: typing.Any) -> "list[typing.Any]": ...

    assert list(faults_of("careless", careless)) == [
        "no docstring",
        "x has no annotation",
        "y is typing.Any",
        "return is list[typing.Any]",
    ]
    assert {"Events.t", "Events.from_array", "PartialGrid.result"} <= dict(public_objects(ik.events)).keys()


def test_annotations_can_be_evaluated():
    for function in (ik.scan, ik.exp, ik.topk, ik.random.normal, ik.dsp.stft, ik.events.voxel_grid):
        assert typing.get_type_hints(function)["device"] == ik.typing.DeviceLike | None


@pytest.mark.unsanitized
def test_mypy_knows_what_comes_out(root, tmp_path):
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "--cache-dir", tmp_path]
    # The source, and not the built package's links to it.
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    run = subprocess.run(
        [*command, "tests/python/typing_cases.py"], cwd=root, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr


def expect_match(protocol, value):
    assert [name for name in dir(protocol) if name[0] != "_" and not hasattr(value, name)] == []


def test_torch_has_the_members_by_which_it_is_recognised(library):
    torch = library("torch")
    expect_match(ik.typing.TorchArray, torch.zeros(1))
    expect_match(ik.typing.TorchDType, torch.float32)


def test_jax_has_the_members_by_which_it_is_recognised(library):
    expect_match(ik.typing.JaxArray, library("jax").numpy.zeros(1))


def test_the_stub_has_the_functions_of_the_core(root):
    script = root / "scripts/write-function-stub.py"
    stub = subprocess.run([sys.executable, script], check=True, capture_output=True, text=True).stdout
    assert stub == (root / "python/isokern/_functions.pyi").read_text(), "run `make format`"
