"""What the tests of copulas share."""

import csv

import numpy as np

import isokern as ik

FUNCTIONS = ("log_pdf", "hfunc1", "hfunc2", "hinv1", "hinv2")
BASIC_FAMILIES = ("indep", "gaussian", "student", "clayton", "gumbel", "frank", "joe")
LATER_FAMILIES = ("bb1", "bb6", "bb7", "bb8", "tawn", "tll")


def reference(data, name):
    with open(data / "reference/copula" / name, newline="") as file:
        return list(csv.DictReader(file))


def numbers(path):
    return np.loadtxt(path, delimiter=",", skiprows=1)


def real_table(data, name):
    table = numbers(data / "data/copula" / f"{name}.csv")
    return table[1:] / table[:-1] if name == "eustockmarkets" else table


def pair_of(row):
    count = {"indep": 0, "student": 2}.get(row["family"], 1)
    parameters = [float(row[key]) for key in ("par1", "par2")[:count]]
    return ik.copula.Pair(row["family"], parameters, int(row.get("rotation", 0)))


def scaled_error(got, wanted):
    return np.max(np.abs(got - wanted) / np.maximum(1, np.abs(wanted)))


def same_bits(got, wanted):
    """Which NaN comes out is not promised."""
    got, wanted = np.asarray(got), np.asarray(wanted)
    missing = np.isnan(wanted)
    return np.array_equal(np.isnan(got), missing) and got[~missing].tobytes() == wanted[~missing].tobytes()


def random_pair(rng, strength=0.7):
    family = rng.choice(["indep", "gaussian", "student", "clayton", "gumbel", "frank", "joe"])
    if family == "indep":
        return ik.copula.Pair()
    tau = rng.uniform(0.05, strength) * rng.choice([-1, 1])
    rotation = rng.choice([0, 180] if tau > 0 else [90, 270]) if family in ("clayton", "gumbel", "joe") else 0
    return ik.copula.Pair.from_tau(family, tau, rotation, rng.uniform(2, 20) if family == "student" else None)


def random_edges(rng, variables, trees=None, strength=0.4):
    """Each tree is a random one among those that the tree before allows."""
    nodes = [(frozenset([k]), {None}) for k in range(variables)]
    edges = []
    for _ in range(variables - 1 if trees is None else trees):
        links = [(i, j) for i in range(len(nodes)) for j in range(i) if nodes[i][1] & nodes[j][1]]
        component = np.arange(len(nodes))
        joined = []
        for i, j in rng.permutation(links):
            if component[i] != component[j]:
                component[component == component[i]] = component[j]
                a, b = nodes[i][0], nodes[j][0]
                edges.append((*(a - b), *(b - a), sorted(a & b), random_pair(rng, strength)))
                joined.append((a | b, {i, j}))
        nodes = joined
    return edges


def later_pair(rng, family):
    """Of a family after Joe's, with moderate dependence and any rotation."""
    if family == "tll":
        u = ik.copula.Vine(2, [(0, 1, [], later_pair(rng, "tawn"))]).sample(200)
        return ik.copula.Pair.fit(*u.T, families="tll")
    lows, highs = {
        "bb1": ([0.1, 1.1], [1, 1.6]),
        "bb6": ([1.1, 1.1], [1.6, 1.5]),
        "bb7": ([1.1, 0.2], [2, 1.5]),
        "bb8": ([1.5, 0.4], [4, 0.95]),
        "tawn": ([0.3, 0.3, 1.5], [1, 1, 2.5]),
    }[family]
    return ik.copula.Pair(family, rng.uniform(lows, highs), rng.choice([0, 90, 180, 270]))


def vine_of_every_family(seed, var_types=()):
    """Six variables, whose 15 edges have each family after Joe's twice."""
    rng = np.random.default_rng(seed)
    edges = random_edges(rng, 6)
    for k, family in zip(rng.permutation(15), LATER_FAMILIES * 2, strict=False):
        edges[k] = (*edges[k][:3], later_pair(rng, family))
    return ik.copula.Vine(6, edges, var_types=var_types)
