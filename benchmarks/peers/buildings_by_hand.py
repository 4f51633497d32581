"""Buildings of real size, with solvers that are written for each alone. These also give the references."""

from typing import NamedTuple

import numba
import numpy as np
import scipy.linalg
import scipy.sparse as sp

G = 9.80665

# The isolated building. Coordinates: x, y and twist of the base slab, then of each floor.


class Isolated(NamedTuple):
    mass: np.ndarray  # the diagonal of M
    C: np.ndarray
    K: np.ndarray  # of the superstructure alone
    places: np.ndarray  # (bearings, 2), from the centre of mass
    k: np.ndarray  # each bearing's initial stiffness
    fy: np.ndarray
    hardening: float


def isolated(floors=5, nx=6, ny=4, eccentricity=(2.0, 1.2), period=2.5):
    size = 7.0 * np.array([nx - 1, ny - 1])
    m = 900 * size.prod()
    mass = np.tile([m, m, m * (size**2).sum() / 12], floors + 1)
    (ex, ey), k = eccentricity, 2500 * m
    storey = k * np.array([[1, 0, -ey], [0, 1.2, 1.2 * ex], [-ey, 1.2 * ex, (size**2).sum() / 8 + ey**2 + 1.2 * ex**2]])
    drift = np.diff(np.eye(floors + 1), axis=0)
    K = np.kron(drift.T @ drift, storey)
    places = 7.0 * np.array([(i, j) for i in range(nx) for j in range(ny)]) - size / 2 - eccentricity[::-1]
    share = np.where(np.abs(places[:, 0]) > 0.4 * size[0], 1.3, 1.0)
    share *= m * (floors + 1) / share.sum()
    return Isolated(mass, 0.003 * K, K, places, 10 * (2 * np.pi / period) ** 2 * share, 0.07 * G * share, 0.1)


@numba.njit(fastmath=True)
def _isolated_rates(y, ax, ay, mass, C, K, places, k, fy, hardening, out):
    """A bearing's force is hardening k d + (1 - hardening) fy z, with z' = (k / fy) (v - z max(z . v, 0))."""
    n, bearings = len(mass), len(k)
    for i in range(n):
        total = 0.0
        for j in range(max(0, i // 3 * 3 - 3), min(n, i // 3 * 3 + 6)):
            total -= K[i, j] * y[j] + C[i, j] * y[n + j]
        out[i], out[n + i] = y[n + i], total
    fx_sum = fy_sum = torque = 0.0
    for b in range(bearings):
        px, py, zx, zy = places[b, 0], places[b, 1], y[2 * n + b], y[2 * n + bearings + b]
        vx, vy = y[n] - py * y[n + 2], y[n + 1] + px * y[n + 2]
        flow, gain, strength = max(zx * vx + zy * vy, 0.0), k[b] / fy[b], (1 - hardening) * fy[b]
        out[2 * n + b], out[2 * n + bearings + b] = gain * (vx - zx * flow), gain * (vy - zy * flow)
        east = hardening * k[b] * (y[0] - py * y[2]) + strength * zx
        north = hardening * k[b] * (y[1] + px * y[2]) + strength * zy
        fx_sum, fy_sum, torque = fx_sum + east, fy_sum + north, torque + px * north - py * east
    out[n], out[n + 1], out[n + 2] = out[n] - fx_sum, out[n + 1] - fy_sum, out[n + 2] - torque
    for i in range(n):
        out[n + i] = out[n + i] / mass[i] - (ax if i % 3 == 0 else ay if i % 3 == 1 else 0.0)


@numba.njit(fastmath=True)
def _isolated_rk4(ground, dt, substeps, mass, C, K, places, k, fy, hardening):
    n, h = len(mass), dt / substeps
    y = np.zeros(2 * n + 2 * len(k))
    trial, rates, total, history = y.copy(), y.copy(), y.copy(), np.zeros((len(ground), n))
    for i in range(len(ground) - 1):
        for step in range(substeps):
            for stage, (node, weight) in enumerate(((0.0, 1.0), (0.5, 2.0), (0.5, 2.0), (1.0, 1.0))):
                for j in range(len(y)):
                    trial[j] = y[j] + node * h * rates[j]
                s = (step + node) / substeps
                ax, ay = ground[i, 0] * (1 - s) + ground[i + 1, 0] * s, ground[i, 1] * (1 - s) + ground[i + 1, 1] * s
                _isolated_rates(trial, ax, ay, mass, C, K, places, k, fy, hardening, rates)
                for j in range(len(y)):
                    total[j] = (total[j] if stage else 0.0) + weight * rates[j]
            for j in range(len(y)):
                y[j] += h / 6 * total[j]
        history[i + 1] = y[:n]
    return history


def solve_isolated(building, ground, dt, substeps=64):
    """Hand-written RK4. Returns x, y and twist of the base slab and of the roof, at the record's samples."""
    return _isolated_rk4(ground, dt, substeps, *building)[:, [0, 1, 2, -3, -2, -1]]


# The frame. Six coordinates at each free node (x, y, z, rx, ry, rz); only the translations have mass.

E, SHEAR = 200e9, 77e9


class Frame(NamedTuple):
    nodes: np.ndarray  # (nodes, 3); the first `fixed` are clamped
    fixed: int
    members: list  # (node, node, area, inertia about both axes); J is twice that inertia
    node_mass: np.ndarray
    dampers: list  # (node, node)
    c: float  # force = c sgn(v) |v|^exponent, in series with a brace
    exponent: float
    brace: float
    rayleigh: tuple  # factors on M and on the frame's K
    watched: list  # (node, axis): a corner at the first floor and at the roof, in x and y


def frame(storeys=10, nx=5, ny=4, exponent=0.4):
    def node(i, j, level):
        return (level * nx + i) * ny + j

    nodes = np.array([(7.0 * i, 6.0 * j, 3.6 * s) for s in range(storeys + 1) for i in range(nx) for j in range(ny)])
    members, dampers = [], []
    for s in range(1, storeys + 1):
        taper = 1 - 0.5 * s / storeys
        for i in range(nx):
            for j in range(ny):
                members.append((node(i, j, s - 1), node(i, j, s), 0.006 * storeys * taper, 3e-4 * storeys * taper))
                members += [
                    (node(i, j, s), node(p, q, s), 0.03, 1.5e-3)
                    for p, q in ((i + 1, j), (i, j + 1))
                    if p < nx and q < ny
                ]
        dampers += [(node(1, j, s - 1), node(2, j, s)) for j in (0, ny - 1)]
        dampers += [(node(i, 1, s - 1), node(i, 2, s)) for i in (0, nx - 1)]
    node_mass = 2e4 * (1 + 0.4 * nodes[:, 0] / nodes[:, 0].max())
    low, high = 2 * np.pi / (0.13 * storeys), 2 * np.pi / (0.013 * storeys)
    rayleigh = 0.04 * low * high / (low + high), 0.04 / (low + high)
    watched = [(node(0, 0, s), axis) for s in (1, storeys) for axis in (0, 1)]
    return Frame(nodes, nx * ny, members, node_mass, dampers, 6e4 * nx * ny, exponent, 3e8, rayleigh, watched)


def _member_stiffness(start, end, area, inertia):
    length = np.linalg.norm(end - start)
    axis = (end - start) / length
    side = np.cross([1, 0, 0] if axis[2] else [0, 0, 1], axis)
    local, bar = np.zeros((12, 12)), np.array([[1, -1], [-1, 1]]) / length
    local[np.ix_([0, 6], [0, 6])], local[np.ix_([3, 9], [3, 9])] = E * area * bar, SHEAR * 2 * inertia * bar
    for places, sign in (([1, 5, 7, 11], 1), ([2, 4, 8, 10], -1)):
        arms = np.array([1, sign * length, 1, sign * length])
        shape = np.array([[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]])
        local[np.ix_(places, places)] = E * inertia / length**3 * shape * np.outer(arms, arms)
    turn = np.kron(np.eye(4), np.array([axis, side, np.cross(axis, side)]))
    return turn.T @ local @ turn


def matrices(f):
    """Sparse M, C and K of the free coordinates; B, with the dampers' elongations B u; the influence of x and y."""
    size, rows, columns, values = 6 * len(f.nodes), [], [], []
    for a, b, area, inertia in f.members:
        places = np.r_[6 * a : 6 * a + 6, 6 * b : 6 * b + 6]
        rows.append(np.repeat(places, 12))
        columns.append(np.tile(places, 12))
        values.append(_member_stiffness(f.nodes[a], f.nodes[b], area, inertia).ravel())
    free = slice(6 * f.fixed, None)
    K = sp.csr_array((np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))), (size, size))[
        free, free
    ]
    K.eliminate_zeros()
    M = sp.diags_array(np.outer(f.node_mass, [1, 1, 1, 0, 0, 0]).ravel()[free]).tocsr()
    B = sp.lil_array((len(f.dampers), size))
    for row, (a, b) in enumerate(f.dampers):
        along = (f.nodes[b] - f.nodes[a]) / np.linalg.norm(f.nodes[b] - f.nodes[a])
        B[row, 6 * a : 6 * a + 3], B[row, 6 * b : 6 * b + 3] = -along, along
    influence = np.array([np.arange(K.shape[0]) % 6 == axis for axis in (0, 1)], dtype=float).T
    return M, f.rayleigh[0] * M + f.rayleigh[1] * K, K, B.tocsr()[:, free], influence


def watched_coordinates(f):
    return [6 * (node - f.fixed) + axis for node, axis in f.watched]


def modal(f, given):
    """Frequencies (rad/s), and each mode's dampers' elongations, ground loads and watched displacements."""
    M, _, K, B, influence = given
    heavy, light = np.flatnonzero(M.diagonal()), np.flatnonzero(M.diagonal() == 0)
    coupling = K[light][:, heavy].toarray()
    reduced = K[heavy][:, heavy].toarray() - coupling.T @ sp.linalg.splu(K[light][:, light].tocsc()).solve(coupling)
    root = M.diagonal()[heavy] ** -0.5
    squares, vectors = np.linalg.eigh(reduced * np.outer(root, root))
    shapes = np.zeros((K.shape[0], len(heavy)))
    shapes[heavy] = vectors * root[:, None]
    loads = -shapes.T @ (M @ influence)
    return np.sqrt(squares), np.ascontiguousarray(B @ shapes), loads, shapes[watched_coordinates(f)]


@numba.njit(fastmath=True)
def _march_modes(ground, substeps, h, steps, B, loads, watched, c, exponent, brace):
    """Exact modal steps under straight loads; the dampers by the trapezoidal rule, corrected once."""
    q, v, z = np.zeros(B.shape[1]), np.zeros(B.shape[1]), np.zeros(B.shape[0])
    d, before, history = z.copy(), z.copy(), np.zeros((len(ground), len(watched)))
    load = loads @ ground[0]
    for i in range(len(ground) - 1):
        for step in range(1, substeps + 1):
            quake = loads @ (ground[i] + (ground[i + 1] - ground[i]) * (step / substeps))
            free_q = steps[0, 0] * q + steps[0, 1] * v + steps[0, 2] * load
            free_v = steps[1, 0] * q + steps[1, 1] * v + steps[1, 2] * load
            new = 2 * z - before
            new_d = B @ (free_q + steps[0, 3] * (quake - new @ B))
            for e in range(len(z)):
                target = z[e] + brace * (new_d[e] - d[e] - h / 2 * np.sign(z[e]) * abs(z[e] / c) ** (1 / exponent))
                for _ in range(3):
                    flow = brace * h / 2 / c * abs(new[e] / c) ** (1 / exponent - 1)
                    new[e] -= (new[e] * (1 + flow) - target) / (1 + flow / exponent)
            before, z, d, load = z, new, new_d, quake - new @ B
            q, v = free_q + steps[0, 3] * load, free_v + steps[1, 3] * load
        history[i + 1] = watched @ q
    return history


def solve_frame(f, ground, dt, substeps, modes):
    """The watched displacements at the record's samples. `modes` comes from `modal`."""
    omega, B, loads, watched = modes
    h, system = dt / substeps, np.zeros((len(omega), 4, 4))
    system[:, 0, 1], system[:, 1, 2], system[:, 2, 3] = h, h, 1
    system[:, 1, 0], system[:, 1, 1] = -h * omega**2, -h * (f.rayleigh[0] + f.rayleigh[1] * omega**2)
    steps = scipy.linalg.expm(system)[:, :2].transpose(1, 2, 0).copy()
    steps[:, 2] -= steps[:, 3]
    return _march_modes(ground, substeps, h, steps, B, loads, watched, f.c, f.exponent, f.brace)
