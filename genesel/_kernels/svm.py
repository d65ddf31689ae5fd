"""Cross-validated support vector machines (C = 1, one against one) from kernel matrices.

A machine minimises ½ βᵀKβ − yᵀβ with Σβ = 0 and each β between 0 and its label y = ±1. Its
residuals are g = Kβ + b − y, and at the optimum no β can move against the sign of its residual.
Holding a sample out is pinning its β to 0. There are two solvers:

- Pivoting, an active-set method, is exact and indifferent to conditioning, and goes from the whole
  solution to a fold's in a few steps. It needs a convex problem.
- SMO takes LIBSVM's own steps from zero, so it also finds LIBSVM's local optimum under the sigmoid
  kernel. It is tried first when folds are few, since they then share little.

numba's cache needs all of this in one file.
"""

from typing import Any, NamedTuple

import numpy as np

from .jit import kernel, step

SMO_TOLERANCE = 1e-3  # LIBSVM's
PIVOT_TOLERANCE = 1e-6
ROUNDING = 1e-14
FEW_FOLDS = 10
TRIAL_STEPS = 10  # per sample, before SMO gives way to pivoting
INDEX = 2**15 - 1
NOBODY = -(2**63)
N_FREE, DEPTH, BASE, SHARED = range(4)  # the places in Machine.counts

inlined = kernel(_nrt=False, forceinline=True)


class Pair(NamedTuple):
    """Two classes, and the folds in which they meet."""

    members: np.ndarray  # their samples, with the positive class leading
    n_first: int  # the size of that class
    places: np.ndarray  # each sample's place among the members, or −1
    samples: np.ndarray  # all samples, in order of fold
    starts: np.ndarray  # where each fold starts among those
    wanted: np.ndarray  # whether each fold trains on both classes


class Machine(NamedTuple):
    """One pair of classes. Entry m, after its m samples, belongs to the offset b.

    Pivoting sweeps K, bordered with ones, on b and the free β. The swept matrix is never formed:
    it is K less a stack of rank-one terms, the lowest BASE of which all folds have in common.
    """

    K: np.ndarray
    diagonal: np.ndarray
    y: np.ndarray
    low: np.ndarray
    high: np.ndarray
    beta: np.ndarray
    g: np.ndarray
    free: np.ndarray
    counts: np.ndarray
    terms: np.ndarray
    weights: np.ndarray
    pivots: np.ndarray
    column: np.ndarray
    base_columns: np.ndarray
    has_base_column: np.ndarray


@inlined
def _key(value: float, index: int) -> Any:
    """An integer that orders as (value, index) does, so that an argmax vectorises."""
    bits = np.float64(value).view(np.int64)
    return (bits ^ ((bits >> 63) & ~NOBODY)) & ~INDEX | index


@inlined
def _extremes(s: Machine, slack: float) -> tuple[int, int]:
    """The least residual among β that can rise, and the greatest among β that can fall."""
    rise = fall = NOBODY
    for t in range(len(s.y)):
        beta, g = s.beta[t], s.g[t]
        rise = max(rise, _key(-g, t) if beta < s.high[t] - slack else NOBODY)
        fall = max(fall, _key(g, t) if beta > s.low[t] + slack else NOBODY)
    return rise & INDEX, fall & INDEX


@kernel(_nrt=False, forceinline=True, fastmath={"reassoc"})
def _mass(s: Machine) -> float:
    total = 0.0
    for t in range(len(s.y)):
        total += abs(s.beta[t])
    return total


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for t in range(len(source)):
        target[t] = source[t]


@inlined
def _shift(s: Machine, amount: float) -> None:
    for t in range(len(s.y)):
        s.g[t] -= amount
    s.beta[len(s.y)] -= amount


@step
def _centre(s: Machine) -> bool:
    """Put b midway in the range that the optimum allows, as LIBSVM does. Was it a single point?"""
    rise, fall = _extremes(s, 1e-11 * _mass(s))
    _shift(s, (s.g[rise] + s.g[fall]) / 2)
    slack = 1e-9 * _mass(s)
    for t in range(len(s.y)):  # noqa: SIM110
        if s.low[t] + slack < s.beta[t] < s.high[t] - slack:
            return True
    return False


@step
def _reset(s: Machine, bound: float) -> None:
    s.beta[len(s.y)] = 0.0
    for t in range(len(s.y)):
        s.beta[t], s.g[t] = 0.0, -s.y[t]
        s.low[t], s.high[t] = min(0.0, bound * s.y[t]), max(0.0, bound * s.y[t])


@step
def _smo(s: Machine, moved: np.ndarray, most_steps: int) -> bool:
    """Second-order SMO (Fan, Chen and Lin, 2005). Marks the samples that it `moved`."""
    for _ in range(most_steps):
        i, fall = _extremes(s, 0.0)
        least, own, row = s.g[i], s.diagonal[i], s.K[i]
        if s.g[fall] - least < SMO_TOLERANCE:
            return True
        best = NOBODY
        for t in range(len(s.y)):
            gap, curvature = s.g[t] - least, own + s.diagonal[t] - 2 * row[t]
            gain = _key(gap * gap / (curvature if curvature > 0 else 1e-12), t)
            best = max(best, gain if (gap > 0) & (s.beta[t] > s.low[t]) else NOBODY)
        j = best & INDEX
        curvature = own + s.diagonal[j] - 2 * row[j]
        headroom, legroom = s.high[i] - s.beta[i], s.beta[j] - s.low[j]
        move = min((s.g[j] - least) / (curvature if curvature > 0 else 1e-12), headroom, legroom)
        s.beta[i] = s.high[i] if headroom - move < ROUNDING * move else s.beta[i] + move
        s.beta[j] = s.low[j] if legroom - move < ROUNDING * move else s.beta[j] - move
        other = s.K[j]
        for t in range(len(s.y)):
            s.g[t] += row[t] * move - other[t] * move
        moved[i] = moved[j] = True
    return False


@kernel(_nrt=False, forceinline=True, fastmath={"contract"})
def _apply_terms(s: Machine, j: int, first: int, last: int) -> None:
    column, terms, weights = s.column, s.terms, s.weights
    rest = last - (last - first) % 4
    for k in range(first, rest, 4):  # four at a time spares loads and stores
        t0, t1, t2, t3 = terms[k], terms[k + 1], terms[k + 2], terms[k + 3]
        w0, w1 = t0[j] * weights[k], t1[j] * weights[k + 1]
        w2, w3 = t2[j] * weights[k + 2], t3[j] * weights[k + 3]
        for t in range(len(column)):
            column[t] = column[t] - w0 * t0[t] - w1 * t1[t] - w2 * t2[t] - w3 * t3[t]
    for k in range(rest, last):
        t0 = terms[k]
        w0 = t0[j] * weights[k]
        for t in range(len(column)):
            column[t] -= w0 * t0[t]
    for k in range(first, last):  # a pivot's own entry is the one exception to rank one
        if abs(s.pivots[k]) == j + 1:
            column[j] -= 2 * np.sign(s.pivots[k])


@step
def _load_column(s: Machine, j: int) -> None:
    """Column j of the swept matrix: per unit of β[j], how free β fall and other residuals rise."""
    if s.counts[SHARED] and s.has_base_column[j]:
        _copy(s.base_columns[j], s.column)
    else:
        _copy(s.K[j], s.column)
        if s.counts[SHARED]:
            _apply_terms(s, j, 0, s.counts[BASE])
            _copy(s.column, s.base_columns[j])
            s.has_base_column[j] = True
    _apply_terms(s, j, s.counts[BASE], s.counts[DEPTH])


@inlined
def _sweep(s: Machine, j: int, sign: int) -> None:
    """Sweep the loaded column j in (+1) or out (−1)."""
    k = s.counts[DEPTH]
    _copy(s.column, s.terms[k])
    s.terms[k, j] -= sign
    s.weights[k], s.pivots[k] = 1 / s.column[j], sign * (j + 1)
    s.counts[DEPTH] += 1


@step
def _rebuild(s: Machine) -> None:
    """Sweep the free set afresh, which shortens the stack and sheds its rounding errors."""
    s.counts[DEPTH], s.counts[SHARED] = s.counts[BASE], False
    for place in range(s.counts[N_FREE] + 1):
        j = len(s.y) if place == 1 else s.free[max(place - 1, 0)]  # b has no pivot on its own
        _load_column(s, j)
        _sweep(s, j, 1)


@step
def _free_only(s: Machine, j: int) -> None:
    """Σβ = 0 needs one free β at all times, even if it lies on a bound."""
    s.free[0], s.counts[N_FREE] = j, 1
    _shift(s, s.g[j])
    _rebuild(s)


@step
def _unfree(s: Machine, place: int) -> None:
    j = s.free[place]
    s.counts[N_FREE] -= 1
    s.free[place] = s.free[s.counts[N_FREE]]
    if s.counts[N_FREE] and s.counts[DEPTH] - s.counts[BASE] > 2 * s.counts[N_FREE] + 16:
        _rebuild(s)
    elif s.counts[N_FREE]:
        _load_column(s, j)
        _sweep(s, j, -1)


@step
def _drive(s: Machine, j: int, sign: float, pinned: bool) -> None:
    """Move β[j] to its bound or, unless it is being pinned to 0, until its residual vanishes."""
    target = 0.0 if pinned else s.high[j] if sign > 0 else s.low[j]
    column, m = s.column, len(s.y)
    for _ in range(4 * m + 16):
        if not s.counts[N_FREE]:
            if not pinned:
                _free_only(s, j)
                return
            s.low[j] = s.high[j] = s.beta[j]  # so that it is not chosen to balance itself
            rise, fall = _extremes(s, 0.0)
            _free_only(s, fall if sign > 0 else rise)
        _load_column(s, j)
        distance, blocker, spread = abs(target - s.beta[j]), -1, 1.0
        for place in range(s.counts[N_FREE]):
            r = s.free[place]
            rate = -sign * column[r]
            room = max((s.high[r] - s.beta[r]) * rate, (s.low[r] - s.beta[r]) * rate, 0.0)
            spread += abs(rate)
            if room < distance * rate * rate:
                distance, blocker = room / (rate * rate), place
        curved = not pinned and column[j] > ROUNDING * spread * spread
        settles = curved and -sign * s.g[j] < distance * column[j]
        move = -s.g[j] / column[j] if settles else sign * distance
        for t in range(m):
            s.g[t] += move * column[t]
        for place in range(s.counts[N_FREE]):
            r = s.free[place]
            s.beta[r] -= move * column[r]
            s.g[r] = 0.0
        s.beta[m] -= move * column[m]
        s.beta[j] += move
        if settles:
            s.free[s.counts[N_FREE]], s.g[j] = j, 0.0
            s.counts[N_FREE] += 1
            _sweep(s, j, 1)
            return
        if blocker < 0:
            s.beta[j] = target
            return
        r = s.free[blocker]
        s.beta[r] = s.high[r] if sign * column[r] < 0 else s.low[r]
        _unfree(s, blocker)


@step
def _pivot(s: Machine, most_steps: int) -> bool:
    """Drive the worst violator until none is left."""
    for _ in range(most_steps):
        rise, fall = _extremes(s, 0.0)
        tolerance = PIVOT_TOLERANCE + ROUNDING * _mass(s)
        if not max(-s.g[rise], s.g[fall]) > tolerance:
            return tolerance < SMO_TOLERANCE
        rises = -s.g[rise] > s.g[fall]
        _drive(s, rise if rises else fall, 1.0 if rises else -1.0, False)
    return False


@step
def _hold_out(s: Machine, j: int) -> None:
    for place in range(s.counts[N_FREE]):
        if s.free[place] == j:
            _unfree(s, place)
            break
    if s.beta[j] != 0 or not s.counts[N_FREE]:
        _drive(s, j, -s.y[j], True)
    s.low[j] = s.high[j] = 0.0


@kernel
def _machine(matrix: np.ndarray, pair: Pair, convex: bool) -> tuple[Machine, float]:
    """The machine for a pair, and the scale that its K is divided by and β multiplied by."""
    members, m = pair.members, len(pair.members)
    width = (m + 8) // 8 * 8
    K, diagonal, y = np.zeros((m + 1, width)), np.empty(m), np.empty(m)
    scale = 0.0 if convex else 1.0
    for u in range(m if convex else 0):
        scale = max(scale, abs(matrix[members[u], members[u]]), abs(matrix[members[0], members[u]]))
    scale = scale if scale > 0 else 1.0
    shrink = 1 / scale
    for u in range(m):
        row = matrix[members[u]]
        for t in range(m):
            # Adding 1 changes no solution, as Σβ = 0, and makes every first pivot positive.
            K[u, t] = row[members[t]] * shrink + 1 if convex else np.float32(row[members[t]])
        diagonal[u] = K[u, u] if convex else row[members[u]]  # LIBSVM rounds all but this
        K[u, m] = K[m, u] = 1.0
        y[u] = 1.0 if u < pair.n_first else -1.0
    depth = 4 * m + 32
    low, high, beta, g = np.empty(m), np.empty(m), np.empty(m + 1), np.empty(m)
    sweeps = (np.empty((depth, width)), np.empty(depth), np.empty(depth, np.int64))
    columns = (np.empty(width), np.empty((m + 1, width)), np.zeros(m + 1, np.bool_))
    free, counts = np.empty(m, np.int64), np.zeros(4, np.int64)
    return Machine(K, diagonal, y, low, high, beta, g, free, counts, *sweeps, *columns), scale


@kernel(_nrt=False, fastmath={"reassoc"})
def _decision(s: Machine, row: np.ndarray, members: np.ndarray, scale: float) -> float:
    total = 0.0
    for t in range(len(members)):
        total += s.beta[t] * row[members[t]]
    value = total / scale + s.beta[len(members)]
    return value if abs(value) > ROUNDING * _mass(s) else 0.0


@kernel
def _by_smo(
    s: Machine, scale: float, matrix: np.ndarray, pair: Pair, most_steps: int, persist: bool
) -> tuple[np.ndarray, int]:
    """The decision values and the unconverged fits; unless told to `persist`, it stops at one."""
    members, _, places, samples, starts, wanted = pair
    moved, ignored = np.zeros(len(members), np.bool_), np.zeros(len(members), np.bool_)
    decisions, shared, failures = np.zeros(len(samples)), False, 0
    if len(wanted) > FEW_FOLDS:
        _reset(s, scale)
        shared = _smo(s, moved, most_steps)
    beta, g = s.beta.copy(), s.g.copy()
    for fold in range(len(wanted)):
        if not wanted[fold]:
            continue
        held = samples[starts[fold] : starts[fold + 1]]
        _reset(s, scale)
        same = shared  # samples that SMO never moved had no say in its path
        for sample in held:
            j = places[sample]
            if j >= 0:
                s.low[j] = s.high[j] = 0.0
                same &= not moved[j]
        if same:
            _copy(beta, s.beta)
            _copy(g, s.g)
        elif not _smo(s, ignored, most_steps):
            failures += 1
            if not persist:
                break
        _centre(s)
        for sample in held:
            decisions[sample] = _decision(s, matrix[sample], members, scale)
    return decisions, failures


@kernel
def _by_pivoting(
    s: Machine, scale: float, matrix: np.ndarray, pair: Pair, most_steps: int
) -> tuple[np.ndarray, int]:
    """The decision values and the unconverged fits."""
    members, _, places, samples, starts, wanted = pair
    _reset(s, scale)
    _free_only(s, 0)
    failures = int(not _pivot(s, most_steps))
    if s.counts[DEPTH] > s.counts[N_FREE] + 1:
        _rebuild(s)
    s.counts[BASE], s.counts[SHARED] = s.counts[DEPTH], True
    beta, g, free, counts = s.beta.copy(), s.g.copy(), s.free.copy(), s.counts.copy()
    low, high = s.low.copy(), s.high.copy()
    anchored, decisions = _centre(s), np.empty(len(samples))
    for sample in range(len(decisions)):
        decisions[sample] = _decision(s, matrix[sample], members, scale)
    for fold in range(len(wanted)):
        held = samples[starts[fold] : starts[fold + 1]]
        matters = False
        for sample in held:
            j = places[sample]
            if j >= 0:
                # A sample that is misclassified with its own help stays so without it.
                lost = len(held) == 1 and s.y[j] * decisions[sample] < -SMO_TOLERANCE
                matters |= not anchored or (beta[j] != 0 and not lost)
        if not (matters and wanted[fold]):
            continue
        for saved, part in ((beta, s.beta), (g, s.g), (low, s.low), (high, s.high)):
            _copy(saved, part)
        _copy(free, s.free)
        _copy(counts, s.counts)
        for sample in held:
            if places[sample] >= 0:
                _hold_out(s, places[sample])
        converged = _pivot(s, most_steps)
        _centre(s)
        for sample in held:
            decisions[sample] = _decision(s, matrix[sample], members, scale)
            j = places[sample]
            if j >= 0:  # rounding has won if the running residual drifted
                converged &= abs(decisions[sample] - s.y[j] - s.g[j]) < SMO_TOLERANCE
        failures += not converged
    return decisions, failures


@kernel
def duel(
    matrices: np.ndarray, pair: Pair, convex: bool, steps_per_sample: int
) -> tuple[np.ndarray, int]:
    """A pair's held-out decision values for each matrix, and the unconverged fits."""
    decisions = np.empty((len(matrices), len(pair.samples)))
    most_steps, failures = steps_per_sample * len(pair.members), 0
    smo_steps = min(most_steps, TRIAL_STEPS * len(pair.members)) if convex else most_steps
    for row in range(len(matrices)):
        s, scale = _machine(matrices[row], pair, convex)
        found, failed = decisions[row], 1
        if not convex or len(pair.wanted) <= FEW_FOLDS:
            found, failed = _by_smo(s, scale, matrices[row], pair, smo_steps, not convex)
        if failed and convex:
            found, failed = _by_pivoting(s, scale, matrices[row], pair, most_steps)
        _copy(found, decisions[row])
        failures += failed
    return decisions, failures
