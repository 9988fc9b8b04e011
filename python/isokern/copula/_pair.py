"""Copulas of two variables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Any, Generic, cast

import numpy as np

from .. import _core
from .._arguments import integer
from .._errors import InvalidArgument
from .._kinds import expect_constant
from ..typing import ArrayLike, ArrayT, DeviceLike, DTypeLike, Family, KindT, NamedTuple
from ._fits import Criterion, FitSummary, candidates, family_name, family_names, summary_of, warned_of
from ._frames import numbers_by_row, numbers_of


class GaussianPairResult(NamedTuple, Generic[KindT]):
    """What :func:`gaussian_pair` returns.

    Attributes:
        log_pdf: The logarithm of the density.
        cond_on_first: P(U1 <= u1 | U2 = u2), which is :meth:`Pair.hfunc2`.
        cond_on_second: P(U2 <= u2 | U1 = u1), which is :meth:`Pair.hfunc1`.
    """

    log_pdf: KindT
    cond_on_first: KindT
    cond_on_second: KindT


def gaussian_pair(
    u1: ArrayLike[ArrayT],
    u2: ArrayLike,
    rho: float,
    clip_eps: float = 1e-12,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: Sequence[ArrayT] | None = None,
) -> GaussianPairResult[ArrayT]:
    """The Gaussian copula's log density and both conditional distribution functions, in one pass.

    Args:
        u1: Numbers from 0 to 1. A NaN, or a number further than 2^-16 outside that range, gives NaN in its
            place. The results are of its kind.
        u2: The other variable's numbers, of the same shape.
        rho: The correlation.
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

    def __init__(
        self, family: Family | Enum = "indep", parameters: ArrayLike = (), rotation: int = 0
    ) -> None:
        expect_constant(parameters)
        numbers = [float(each) for each in np.ravel(np.asarray(parameters))]
        self._pair = _core.Pair(family_name(family), numbers, integer("rotation", rotation, 32), None, 0)

    @classmethod
    def _of(cls, pair: _core.Pair) -> Pair:
        self = cls.__new__(cls)
        self._pair = pair
        return self

    @classmethod
    def from_tau(cls, family: Family | Enum, tau: float, rotation: int = 0, nu: float | None = None) -> Pair:
        """The copula with this Kendall's tau. Student's needs ``nu`` too.

        >>> ik.copula.Pair.from_tau("gumbel", 0.5)
        Pair('gumbel', [2.0], rotation=0)
        """
        return cls._of(_core.Pair.from_tau(family_name(family), tau, integer("rotation", rotation, 32), nu))

    @classmethod
    def fit(
        cls,
        u1: ArrayLike,
        u2: ArrayLike,
        *,
        families: Iterable[Family | Enum] | Family | Enum | None = None,
        rotations: Iterable[int] | None = None,
        criterion: Criterion = "aic",
        weights: ArrayLike | None = None,
        left_limits: Sequence[ArrayLike | None] = (None, None),
        clip_eps: float = 1e-10,
        device: DeviceLike | None = None,
    ) -> Pair:
        """Fits each candidate by maximum likelihood, and returns that of the lowest "aic" or "bic".

        Args:
            u1: A vector of numbers from 0 to 1. A constant one gives a warning, and independence. Heavy ties
                count as the ranges of ranks that they share. Rows with a NaN are left out.
            u2: The other variable's vector.
            families: The candidates; by default all but "tll".
            rotations: By default 0 and 180 if Kendall's tau is positive, else 90 and 270.
            weights: A vector with one for each row. Only their ratios matter. A Series is matched by label.
            left_limits: For each argument the vector F(x-) if it is discrete, and else None.
        """
        if len(left_limits) != 2:
            raise InvalidArgument("fit: left_limits needs a vector or None for each of the two arguments")
        turns = [integer("rotation", each, 32) for each in candidates("rotations", rotations)]
        options = family_names(families), turns, criterion, clip_eps, device
        lefts = [
            numbers_by_row("left_limits", left, u) for left, u in zip(left_limits, (u1, u2), strict=True)
        ]
        rows = numbers_by_row("weights", weights, u1, u2), lefts
        return cls._of(warned_of(*_core.Pair.fit(numbers_of(u1), numbers_of(u2), *options, *rows)))

    @classmethod
    def from_json(cls, text: str) -> Pair:
        """The copula in a text of the JSON format of vinecopulib's Bicop."""
        return cls._of(_core.Pair.from_json(text))

    def to_json(self) -> str:
        """The copula as text in the JSON format of vinecopulib's Bicop."""
        return self._pair.to_json()

    @property
    def family(self) -> Family:
        """The name of the copula's family."""
        return cast("Family", self._pair.family)

    @property
    def parameters(self) -> tuple[float, ...]:
        """The family's parameters, as :class:`Pair` takes them.

        TLL's grid comes row by row, with a row for each u1.
        """
        return tuple(self._pair.parameters)

    @property
    def rotation(self) -> int:
        """The rotation in degrees: 0, 90, 180 or 270."""
        return self._pair.rotation

    @property
    def tau(self) -> float:
        """The copula's Kendall's tau, from -1 to 1."""
        return self._pair.tau

    @property
    def fitted(self) -> FitSummary | None:
        """How well it fits the rows that :meth:`fit` was given. It is None without a fit."""
        return summary_of(self._pair.fitted)

    def swapped(self) -> Pair:
        """The copula with its two variables exchanged."""
        return self._of(self._pair.swapped())

    def log_pdf(
        self,
        u1: ArrayLike[ArrayT],
        u2: ArrayLike,
        clip_eps: float = 1e-12,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
        out: ArrayT | None = None,
    ) -> ArrayT:
        """The logarithm of the density at each pair of ``u1`` and ``u2``."""
        return cast(
            "ArrayT", self._pair.log_pdf(numbers_of(u1), numbers_of(u2), clip_eps, dtype, device, out)
        )

    def cdf(
        self,
        u1: ArrayLike[ArrayT],
        u2: ArrayLike,
        clip_eps: float = 1e-12,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
        out: ArrayT | None = None,
    ) -> ArrayT:
        """The distribution function P(U1 <= u1, U2 <= u2), in the arguments' shape."""
        return cast("ArrayT", self._pair.cdf(numbers_of(u1), numbers_of(u2), clip_eps, dtype, device, out))

    def hfunc1(
        self,
        u1: ArrayLike[ArrayT],
        u2: ArrayLike,
        clip_eps: float = 1e-12,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
        out: ArrayT | None = None,
    ) -> ArrayT:
        """The distribution of the second variable given the first: P(U2 <= u2 | U1 = u1)."""
        return cast("ArrayT", self._pair.hfunc1(numbers_of(u1), numbers_of(u2), clip_eps, dtype, device, out))

    def hfunc2(
        self,
        u1: ArrayLike[ArrayT],
        u2: ArrayLike,
        clip_eps: float = 1e-12,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
        out: ArrayT | None = None,
    ) -> ArrayT:
        """The distribution of the first variable given the second: P(U1 <= u1 | U2 = u2)."""
        return cast("ArrayT", self._pair.hfunc2(numbers_of(u1), numbers_of(u2), clip_eps, dtype, device, out))

    def hinv1(
        self,
        u1: ArrayLike[ArrayT],
        p: ArrayLike,
        clip_eps: float = 1e-12,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
        out: ArrayT | None = None,
    ) -> ArrayT:
        """The u2 at which :meth:`hfunc1` is ``p``."""
        return cast("ArrayT", self._pair.hinv1(numbers_of(u1), numbers_of(p), clip_eps, dtype, device, out))

    def hinv2(
        self,
        p: ArrayLike[ArrayT],
        u2: ArrayLike,
        clip_eps: float = 1e-12,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
        out: ArrayT | None = None,
    ) -> ArrayT:
        """The u1 at which :meth:`hfunc2` is ``p``."""
        return cast("ArrayT", self._pair.hinv2(numbers_of(p), numbers_of(u2), clip_eps, dtype, device, out))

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
