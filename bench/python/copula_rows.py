"""The Gaussian pair, and the densities, samples and fits of vines."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import isokern as ik
from isokern.copula import Pair, Vine
from isokern.typing import Family
from libraries import libraries_on
from measure import Contender, Row, installed, row_of, threads_of

RHO = 0.7
CLIP = 1e-12
RSCOPULAS_NAMES = {"indep": "independence", "student": "student_t"}
FAMILIES: list[Family] = ["indep", "gaussian", "student", "clayton", "gumbel", "frank", "joe"]
PARAMETRIC: list[Family] = [*FAMILIES, "bb1", "bb6", "bb7", "bb8", "tawn"]


def textbook_pair(special: Any, u1: Any, u2: Any) -> tuple[Any, Any, Any]:
    x, y = (special.ndtri(u.clip(CLIP, 1 - CLIP)) for u in (u1, u2))
    s = (1 - RHO**2) ** 0.5
    log_pdf = -float(np.log(s)) - (RHO**2 * (x * x + y * y) - 2 * RHO * x * y) / (2 * s * s)
    first, second = (special.ndtr((a - RHO * b) / s).clip(CLIP, 1 - CLIP) for a, b in ((x, y), (y, x)))
    return log_pdf, first, second


def gpu_pairs(u: Any) -> list[Contender]:
    """isokern first."""
    contenders: list[Contender] = []
    for library in libraries_on("cuda")[:2]:
        u1, u2 = map(library.upload, u)
        special = installed("cupyx.scipy.special" if library.name == "cupy" else "torch.special")
        works: dict[str, Callable[[], Any]] = {library.name: partial(textbook_pair, special, u1, u2)}
        if not contenders:
            works = {"isokern": partial(ik.copula.gaussian_pair, u1, u2, RHO), **works}
        for name, work in works.items():
            run = library.contender(name, work).run
            contenders.append(Contender(name, run, partial(stacked, library.to_numpy)))
    return contenders


def stacked(to_numpy: Callable[[Any], Any], parts: Any) -> Any:
    return np.stack([to_numpy(part) for part in parts])


def cpu_pairs(device: str, u: Any) -> list[Contender]:
    contenders = [Contender("isokern", partial(ik.copula.gaussian_pair, u[0], u[1], RHO, device=device))]
    if special := installed("scipy.special"):
        # In blocks that fit the cache, on as many threads as isokern has.
        pool, blocks = ThreadPoolExecutor(threads_of(device)), np.hsplit(u, max(u.shape[1] >> 14, 1))
        spread = map if device == "serial" else pool.map
        work = partial(textbook_pair, special)
        contenders.append(
            Contender("scipy.special", lambda: list(spread(lambda each: work(*each), blocks)), np.hstack)
        )
    if device == "serial" and (pv := installed("pyvinecopulib")):
        theirs, rows = pv.Bicop(pv.gaussian, parameters=np.array([[RHO]])), u.T
        contenders.append(
            Contender(
                "pyvinecopulib", lambda: (np.log(theirs.pdf(rows)), theirs.hfunc2(rows), theirs.hfunc1(rows))
            )
        )
    if device == "cpu" and (rs := installed("rscopulas")):
        pair = rs.PairCopula.from_spec("gaussian", [RHO])
        functions = pair.log_pdf, pair.cond_first_given_second, pair.cond_second_given_first
        contenders.append(Contender("rscopulas", lambda: [function(*u) for function in functions]))
    return contenders


def pair_row(name: str, device: str, bits: int) -> Row | None:
    u = np.random.default_rng(1).random((2, 1 << bits))
    contenders = gpu_pairs(u) if device == "cuda" else cpu_pairs(device, u)
    expected = np.array(ik.copula.gaussian_pair(u[0], u[1], RHO, device="serial"))
    return row_of(name, device, expected, contenders, 1e-8)


def mixed_vine(variables: int) -> Vine:
    """A D-vine that takes the six families in turn, with weaker dependence in each tree."""
    places = [(tree, first) for tree in range(variables - 1) for first in range(variables - 1 - tree)]
    edges = []
    for count, (tree, first) in enumerate(places):
        family = FAMILIES[1 + count % 6]
        pair = Pair.from_tau(family, 0.4 / (tree + 1), nu=4.5 if family == "student" else None)
        edges.append((first, first + tree + 1, range(first + 1, first + tree + 1), pair))
    return Vine(variables, edges)


def in_rscopulas(rs: Any, vine: Vine) -> Any:
    trees = [rs.VineTreeInfo(level + 1, []) for level in range(vine.trees)]
    for first, second, given, pair in vine.edges():
        family = RSCOPULAS_NAMES.get(pair.family, pair.family)
        edge = rs.VineEdgeInfo(len(given) + 1, (first, second), list(given), family, "R0", pair.parameters)
        trees[len(given)].edges.append(edge)
    return rs.VineCopula.from_trees("r", trees)


def vine_row(name: str, device: str, inverse: bool) -> Row | None:
    vine = mixed_vine(10)
    u = vine.sample(100_000, device="cpu")
    if inverse:
        u = vine.rosenblatt(u, device="cpu")
    ours = partial(vine.inverse_rosenblatt if inverse else vine.log_pdf, u, device=device)
    contenders = [Contender("isokern", ours)]
    if pv := installed("pyvinecopulib"):
        theirs, columns = pv.Vinecop.from_json(vine.to_json()), np.asfortranarray(u)
        work = partial(
            theirs.inverse_rosenblatt if inverse else theirs.pdf, columns, num_threads=threads_of(device)
        )
        contenders.append(Contender("pyvinecopulib", work, np.asarray if inverse else np.log))
    if device == "cpu" and not inverse and (rs := installed("rscopulas")):
        contenders.append(Contender("rscopulas", partial(in_rscopulas(rs, vine).log_pdf, u)))
    return row_of(name, device, ours(device="serial"), contenders, 0.05 if inverse else 1e-5, runs_compared=0)


def real_ranks(path: Path) -> Any:
    if not path.exists():
        return None
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    return ik.copula.pseudo_obs(table[1:] / table[:-1] if "stock" in path.name else table)


def factor_ranks() -> Any:
    """5000 rows of 50 variables with three common factors and heavy tails."""
    rng = np.random.default_rng(1)
    normal = rng.standard_normal((5000, 50)) + rng.standard_normal((5000, 3)) @ rng.uniform(0.2, 1, (3, 50))
    return ik.copula.pseudo_obs(normal / np.sqrt(rng.chisquare(6, (5000, 1))))


def fit_row(name: str, device: str, ranks: Callable[[], Any], families: list[Family]) -> Row | None:
    if (u := ranks()) is None:
        return None

    def ours(on: str = device) -> Any:
        summary = Vine.fit(u, families=families, device=on).fitted
        return summary and summary.log_likelihood

    contenders = [Contender("isokern", ours)]
    if device == "cuda":
        contenders.append(Contender("isokern on the CPU", partial(ours, "cpu")))
    elif pv := installed("pyvinecopulib"):
        theirs = [getattr(pv, family) for family in families]
        controls = pv.FitControlsVinecop(theirs, selection_criterion="aic", num_threads=threads_of(device))
        contenders.append(
            Contender("pyvinecopulib", lambda: pv.Vinecop.from_data(u, controls=controls).loglik())
        )
    if device == "cpu" and families == FAMILIES and (rs := installed("rscopulas")):
        names = [RSCOPULAS_NAMES.get(family, family) for family in FAMILIES]
        contenders.append(
            Contender("rscopulas", lambda: rs.VineCopula.fit_r(u, family_set=names).diagnostics.loglik)
        )
    # Our bounds for Tawn's family are wider, which gains 2% on the uranium table.
    tolerance = 0.02 if families == FAMILIES else 0.05
    return row_of(name, device, np.asarray(ours()), contenders, tolerance, runs_compared=0)


def rows(device: str, tables: Path) -> dict[str, Callable[[str], Row | None]]:
    sizes = {"cuda": (26, 12), "cpu": (20,), "serial": (20, 12)}[device]
    found: dict[str, Callable[[str], Row | None]] = {
        f"gaussian pair float64 2^{bits}": partial(pair_row, device=device, bits=bits) for bits in sizes
    }
    real: dict[str, Callable[[], Any]] = {
        name: partial(real_ranks, tables / name) for name in ("eustockmarkets.csv", "uranium.csv")
    }
    if device != "cuda":
        for name, inverse in (("log_pdf", False), ("inverse_rosenblatt", True)):
            found[f"vine {name} 10^5, 10 variables"] = partial(vine_row, device=device, inverse=inverse)
        for name, ranks in real.items():
            found[f"vine fit {name}"] = partial(fit_row, device=device, ranks=ranks, families=FAMILIES)
    # On one thread the peer would take half an hour for each run of the wide table.
    wide: dict[str, Callable[[], Any]] = (
        {} if device == "serial" else {"50 variables of 5000 rows": factor_ranks}
    )
    for name, source in {**real, **wide}.items():
        found[f"vine fit of all families, {name}"] = partial(
            fit_row, device=device, ranks=source, families=PARAMETRIC
        )
    return found
