"""isokern's calls under the gradients, batching and compilers of PyTorch and JAX.

Each kind of call states its adjoint and its batched form once, in terms of other calls. The two libraries are
joined to that in ``torch_operator.py`` and ``jax_primitive.py``. Nothing here is imported until a call meets
an array that is traced.
"""

import importlib
from typing import Any

from .._errors import InvalidArgument
from . import arrays, axes, filters, fused, products, recursions, spectra  # noqa: F401
from .call import CALLS
from .framework import Framework

_MODULES = {"torch": ".torch_operator", "jax": ".jax_primitive"}


def evaluate(library: str, name: str, arguments: tuple[Any, ...], out: Any) -> Any:
    """What the core's function of this name gives, as a step that the library can see."""
    if out is not None:
        raise InvalidArgument("out cannot be traced, and has no gradient; use the call's result")
    framework: Framework = importlib.import_module(_MODULES[library], __name__).FRAMEWORK
    return CALLS[name].evaluate(framework, *arguments)
