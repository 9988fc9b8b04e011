"""Copulas of two variables."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, overload

import numpy as np
import numpy.typing as npt

from .. import _core
from .._arguments import integer
from .._errors import InvalidArgument
from .._kinds import expect_constant
from ._fits import FitSummary, candidates, summary_of, warned_of
from ._frames import Kind, Plain, numbers_of


class GaussianPairResult(NamedTuple):
    log_pdf: Any
    #: P(U1 <= u1 | U2 = u2), which is ``hfunc2``.
    cond_on_first: Any
    #: P(U2 <= u2 | U1 = u1), which is ``hfunc1``.
    cond_on_second: Any


def gaussian_pair(
    u1: Any,
    u2: Any,
    rho: float,
    clip_eps: float = 1e-12,
    *,
    dtype: Any = None,
    device: str | None = None,
    out: Sequence[Any] | None = None,
) -> GaussianPairResult:
    """The Gaussian copula's log density and both conditional distribution functions, in one pass.

    Args:
        u1, u2: Of one shape. A NaN, or a number further than 2^-16 outside [0, 1], gives NaN in its place.
        clip_eps: The arguments and the conditionals are clamped to [clip_eps, 1 - clip_eps]. It is raised to
            2^-23 in float32, and to 1e-300 in float64.
        dtype: float32 or float64. By default float32 only if both arguments are.
        out: A tuple of three arrays.

    >>> np.round(ik.copula.gaussian_pair(0.2, 0.9, rho=0.7), 6).tolist()
    [-2.272991, 0.007453, 0.995597]
    """
    if out is not None and (
        not isinstance(out, tuple | list) or len(out) != 3 or any(each is None for each in out)
    ):
        raise InvalidArgument("gaussian_pair: out must be a tuple of three arrays")
    results: Any = _core.gaussian_pair(numbers_of(u1), numbers_of(u2), rho, clip_eps, dtype, device, out)
    return GaussianPairResult(*(results if out is None else out))


class Pair:
    """A copula of two variables. Its functions take their options as :func:`gaussian_pair` does.

    Args:
        family: "indep", "gaussian", "student", "clayton", "gumbel", "frank", "joe", "bb1", "bb6", "bb7",
            "bb8", "tawn" or "tll".
        parameters: rho for the Gaussian, rho and nu for Student's, theta and delta for the BB families, psi1,
            psi2 and theta for Tawn's, a square grid of densities for TLL, and else theta.
        rotation: For Clayton, Gumbel, Joe, the BB families and Tawn: 90 reflects u1, 270 reflects u2, and 180
            both. The first two also swap the arguments, which matters to Tawn's family alone.

    >>> pair = ik.copula.Pair("clayton", [2.0], rotation=90)
    >>> pair.tau
    -0.5
    >>> pair.hinv1([0.3], pair.hfunc1([0.3], [0.8]))
    array([0.8])
    """

    __slots__ = ("_pair",)

    def __init__(self, family: str = "indep", parameters: Any = (), rotation: int = 0) -> None:
        expect_constant(parameters)
        numbers = [float(each) for each in np.ravel(parameters)]
        self._pair = _core.Pair(family, numbers, integer("rotation", rotation, 32), None, 0)

    @classmethod
    def _of(cls, pair: _core.Pair) -> "Pair":
        self = cls.__new__(cls)
        self._pair = pair
        return self

    @classmethod
    def from_tau(cls, family: str, tau: float, rotation: int = 0, nu: float | None = None) -> "Pair":
        """The copula with this Kendall's tau. Student's needs ``nu`` too.

        >>> ik.copula.Pair.from_tau("gumbel", 0.5)
        Pair('gumbel', [2.0], rotation=0)
        """
        return cls._of(_core.Pair.from_tau(family, tau, integer("rotation", rotation, 32), nu))

    @classmethod
    def fit(
        cls,
        u1: Any,
        u2: Any,
        *,
        families: Iterable[str] | None = None,
        rotations: Iterable[int] | None = None,
        criterion: str = "aic",
        weights: npt.ArrayLike | None = None,
        left_limits: Sequence[npt.ArrayLike | None] = (None, None),
        clip_eps: float = 1e-10,
        device: str | None = None,
    ) -> "Pair":
        """Fits each candidate by maximum likelihood, and returns that of the lowest "aic" or "bic".

        Args:
            u1, u2: Vectors of numbers from 0 to 1. A constant one gives a warning, and independence. Heavy
                ties count as the ranges of ranks that they share. Rows with a NaN are left out.
            families: By default all but "tll".
            rotations: By default 0 and 180 if Kendall's tau is positive, else 90 and 270.
            weights: A vector with one for each row. Only their ratios matter.
            left_limits: For each argument the vector F(x-) if it is discrete, and else None.
        """
        if len(left_limits) != 2:
            raise InvalidArgument("fit: left_limits needs a vector or None for each of the two arguments")
        turns = [integer("rotation", each, 32) for each in candidates("rotations", rotations)]
        options = candidates("families", families), turns, criterion, clip_eps, device
        rows = numbers_of(weights), [numbers_of(each) for each in left_limits]
        return cls._of(warned_of(*_core.Pair.fit(numbers_of(u1), numbers_of(u2), *options, *rows)))

    @classmethod
    def from_json(cls, text: str) -> "Pair":
        """From the format of vinecopulib's Bicop."""
        return cls._of(_core.Pair.from_json(text))

    def to_json(self) -> str:
        """In the format of vinecopulib's Bicop."""
        return self._pair.to_json()

    @property
    def family(self) -> str:
        return self._pair.family

    @property
    def parameters(self) -> tuple[float, ...]:
        """TLL's grid comes row by row, with a row for each u1."""
        return tuple(self._pair.parameters)

    @property
    def rotation(self) -> int:
        return self._pair.rotation

    @property
    def tau(self) -> float:
        """Kendall's tau."""
        return self._pair.tau

    @property
    def fitted(self) -> FitSummary | None:
        """None unless it comes from a fit."""
        return summary_of(self._pair.fitted)

    def swapped(self) -> "Pair":
        """The copula of (U2, U1)."""
        return self._of(self._pair.swapped())

    def log_pdf(
        self,
        u1: Any,
        u2: Any,
        clip_eps: float = 1e-12,
        *,
        dtype: Any = None,
        device: str | None = None,
        out: Any = None,
    ) -> Any:
        """The logarithm of the density."""
        return self._pair.log_pdf(numbers_of(u1), numbers_of(u2), clip_eps, dtype, device, out)

    @overload
    def cdf(
        self,
        u1: Plain,
        u2: Plain,
        clip_eps: float = 1e-12,
        *,
        dtype: npt.DTypeLike | None = None,
        device: str | None = None,
        out: None = None,
    ) -> npt.NDArray[np.floating]: ...
    @overload
    def cdf(
        self,
        u1: Kind,
        u2: Kind,
        clip_eps: float = 1e-12,
        *,
        dtype: npt.DTypeLike | None = None,
        device: str | None = None,
        out: Kind | None = None,
    ) -> Kind: ...
    def cdf(
        self,
        u1: object,
        u2: object,
        clip_eps: float = 1e-12,
        *,
        dtype: npt.DTypeLike | None = None,
        device: str | None = None,
        out: object = None,
    ) -> object:
        """P(U1 <= u1, U2 <= u2), in the arguments' shape."""
        return self._pair.cdf(numbers_of(u1), numbers_of(u2), clip_eps, dtype, device, out)

    def hfunc1(
        self,
        u1: Any,
        u2: Any,
        clip_eps: float = 1e-12,
        *,
        dtype: Any = None,
        device: str | None = None,
        out: Any = None,
    ) -> Any:
        """P(U2 <= u2 | U1 = u1)"""
        return self._pair.hfunc1(numbers_of(u1), numbers_of(u2), clip_eps, dtype, device, out)

    def hfunc2(
        self,
        u1: Any,
        u2: Any,
        clip_eps: float = 1e-12,
        *,
        dtype: Any = None,
        device: str | None = None,
        out: Any = None,
    ) -> Any:
        """P(U1 <= u1 | U2 = u2)"""
        return self._pair.hfunc2(numbers_of(u1), numbers_of(u2), clip_eps, dtype, device, out)

    def hinv1(
        self,
        u1: Any,
        p: Any,
        clip_eps: float = 1e-12,
        *,
        dtype: Any = None,
        device: str | None = None,
        out: Any = None,
    ) -> Any:
        """The u2 at which :meth:`hfunc1` is ``p``."""
        return self._pair.hinv1(numbers_of(u1), numbers_of(p), clip_eps, dtype, device, out)

    def hinv2(
        self,
        p: Any,
        u2: Any,
        clip_eps: float = 1e-12,
        *,
        dtype: Any = None,
        device: str | None = None,
        out: Any = None,
    ) -> Any:
        """The u1 at which :meth:`hfunc2` is ``p``."""
        return self._pair.hinv2(numbers_of(p), numbers_of(u2), clip_eps, dtype, device, out)

    def _key(self) -> tuple[str, tuple[float, ...], int]:
        return self.family, self.parameters, self.rotation

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Pair) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"Pair({self.family!r}, {list(self.parameters)}, rotation={self.rotation})"

    def __getstate__(self) -> tuple[Any, ...]:
        fit = self.fitted
        return *self._key(), fit and (fit.observations, fit.log_likelihood), self._pair.parameter_count

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        # Pickles of 0.1 end before the count, which only TLL needs.
        family, parameters, rotation, fit, *count = state
        self._pair = _core.Pair(family, parameters, rotation, fit, count[0] if count else 0)
