"""The textbook formulas of the families after Joe's, in mpmath's arithmetic."""

DIGITS = 100


def generator(mp, family, theta, delta):
    """The Archimedean generator and its inverse."""

    def log_of_rest(log_x):
        return mp.log1p(-mp.exp(log_x)) if log_x < -1 else mp.log(-mp.expm1(log_x))

    def joe(t):
        return -log_of_rest(theta * mp.log1p(-t))

    def from_joe(s):
        return -mp.expm1(log_of_rest(-s) / theta)

    return {
        "bb1": (lambda t: (t**-theta - 1) ** delta, lambda s: (1 + s ** (1 / delta)) ** (-1 / theta)),
        "bb6": (lambda t: joe(t) ** delta, lambda s: from_joe(s ** (1 / delta))),
        "bb7": (lambda t: mp.expm1(delta * joe(t)), lambda s: from_joe(mp.log1p(s) / delta)),
        "bb8": (lambda t: joe(delta * t) - joe(delta), lambda s: from_joe(s + joe(delta)) / delta),
    }[family]


def archimedean(mp, family, parameters, u, v):
    phi, inverse = generator(mp, family, *parameters)

    def derivatives(t):
        step = min(t, 1 - t) * mp.mpf(10) ** -25
        below, above = phi(t - step), phi(t + step)
        return (above - below) / (2 * step), (above - 2 * phi(t) + below) / step**2

    cdf = inverse(phi(u) + phi(v))
    (at_u, _), (at_v, _), (slope, bend) = map(derivatives, (u, v, cdf))
    return cdf, at_u / slope, at_v / slope, -bend * at_u * at_v / slope**3


def tawn(mp, parameters, u, v):
    psi1, psi2, theta = parameters
    x, y = -psi1 * mp.log(u), -psi2 * mp.log(v)
    total = (x**theta + y**theta) ** (1 / theta)
    cdf = u ** (1 - psi1) * v ** (1 - psi2) * mp.exp(-total)
    p, q = psi1 * (x / total) ** (theta - 1), psi2 * (y / total) ** (theta - 1)
    first, second = 1 - psi1 + p, 1 - psi2 + q
    return (
        cdf,
        cdf / u * first,
        cdf / v * second,
        cdf / (u * v) * (first * second + (theta - 1) * p * q / total),
    )


def true_values(mp, pair, u1, u2):
    """The distribution function, hfunc1, hfunc2 and the density, with vinecopulib's rotations."""
    parameters = [mp.mpf(each) for each in pair.parameters]
    u1, u2 = mp.mpf(float(u1)), mp.mpf(float(u2))
    point = {0: (u1, u2), 90: (u2, 1 - u1), 180: (1 - u1, 1 - u2), 270: (1 - u2, u1)}[pair.rotation]
    cdf, first, second, density = (
        tawn(mp, parameters, *point)
        if pair.family == "tawn"
        else archimedean(mp, pair.family, parameters, *point)
    )
    return {
        0: (cdf, first, second, density),
        90: (u2 - cdf, second, 1 - first, density),
        180: (u1 + u2 - 1 + cdf, 1 - first, 1 - second, density),
        270: (u1 - cdf, 1 - second, first, density),
    }[pair.rotation]


def true_table(mp, pair, u1, u2, inverses):
    """Each function at each point. The true inverses are a Newton step from the given `inverses`."""
    table = {name: [] for name in ("cdf", "hfunc1", "hfunc2", "log_pdf", "hinv1", "hinv2")}
    with mp.workdps(DIGITS):
        for a, b, second, first in zip(u1, u2, *inverses, strict=True):
            cdf, hfunc1, hfunc2, density = true_values(mp, pair, a, b)
            _, reached1, _, slope1 = true_values(mp, pair, a, second)
            _, _, reached2, slope2 = true_values(mp, pair, first, b)
            hinv1 = float(second) - (reached1 - float(b)) / slope1
            hinv2 = float(first) - (reached2 - float(a)) / slope2
            for name, value in zip(table, (cdf, hfunc1, hfunc2, mp.log(density), hinv1, hinv2), strict=True):
                table[name].append(float(value))
    return table
