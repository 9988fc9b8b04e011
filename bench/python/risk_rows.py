"""A portfolio's value at risk and expected shortfall."""

from collections.abc import Callable
from functools import partial

import numpy as np
import numpy.typing as npt

import isokern as ik
from copula_rows import mixed_vine
from measure import Contender, Row, installed, row_of, threads_of

LEVEL = 0.99
VARIABLES = 5
SCENARIOS = 200_000


def risk_row(name: str, device: str) -> Row | None:
    returns = 0.01 * np.random.default_rng(1).standard_t(4, (2000, VARIABLES))
    weights = np.full(VARIABLES, 1 / VARIABLES)
    vine = mixed_vine(VARIABLES).with_margins(returns)

    def ours(on: str) -> npt.NDArray[np.float64]:
        (found,) = ik.copula.risk(vine, weights, LEVEL, SCENARIOS, device=on)
        return np.array([found.value_at_risk, found.expected_shortfall])

    contenders = [Contender("isokern", partial(ours, device))]
    if pv := installed("pyvinecopulib"):
        model, ordered = pv.Vinecop.from_json(vine.to_json()), np.sort(returns, axis=0)
        ranks = np.arange(1, len(returns) + 1) / (len(returns) + 1)

        def theirs() -> npt.NDArray[np.float64]:
            u = model.simulate(SCENARIOS, num_threads=threads_of(device), seeds=[1])
            losses = -sum(weights[k] * np.interp(u[:, k], ranks, ordered[:, k]) for k in range(VARIABLES))
            quantile = np.quantile(losses, LEVEL)
            return np.array([quantile, np.mean(losses, where=losses > quantile)])

        contenders.append(Contender("pyvinecopulib", theirs))
    return row_of(name, device, ours("serial"), contenders, 0.05, runs_compared=0)


def rows(device: str) -> dict[str, Callable[[str], Row | None]]:
    return {} if device == "cuda" else {"vine risk 2x10^5, 5 variables": partial(risk_row, device=device)}
