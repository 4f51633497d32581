"""Sums of terms that the data cannot tell apart: which terms are present, their shapes and their coefficients.

Each term stands as a few dozen fixed shapes, most of them near a shape that fits. Gibbs sampling then fills a row of
slots with those, and the coefficients, which enter linearly, are integrated out.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from swaygraph.identification.learners.elements import PARTS
from swaygraph.identification.learners.history import History
from swaygraph.identification.learners.selection import CONSTANT, Expansion, Search, Unit

_ANYWHERE, _NEARBY = 16, 48  # shapes of each kind of term; and shapes about each one that fits
_WIDENED = 1.5  # the spread of the latter, over that of the linearised fit
_SIZES = np.array([0.003, 0.03, 0.3, 3, 30])[:, None]  # that a coefficient may have before the data, all equally likely
_SPARE, _ODDS = 2, 0.15  # slots beside those of the best fit; and the odds that a slot is filled
_PLAIN, _FAMILIAR = ("d", "d^3", "v"), 10.0  # before the data, these terms are so many times as likely as another
_RIVAL = 30.0  # a fit whose criterion is worse by more than this has no chance
_ROWS = 16_000  # past so many, neighbouring samples are summed
_BAND = 200  # the fewest frequencies from which a level of noise is taken
_LINE = 20.0  # times that level: a frequency with more power holds a misfit
MISFITS = 10  # a misfit counts as so many independent errors, however often it is sampled
_ABRUPT = (CONSTANT, "Coulomb", "Gap")
"""Terms that are drawn only in place of one that fits. Their jumps are slow to run, and others are much like them."""

Sum = tuple[tuple[Unit, ...], np.ndarray]
"""Terms and their coefficients."""


def noise_and_misfit(residual: np.ndarray, force: np.ndarray) -> tuple[float, float]:
    """The variance of the white noise that would disturb a fit as much, and the sum of squares that is no noise.

    Only frequencies near those of the force disturb a fit, so filtered noise counts for more than its variance.
    """
    power, signal = (
        np.abs(np.fft.rfft(each, 2 * len(each))) ** 2 / len(each) for each in (residual, force - force.mean())
    )
    band = max(_BAND, int(1.5 * np.searchsorted(np.cumsum(signal), 0.95 * signal.sum())))
    limit = _LINE / 2 * np.median(power[:band]) / math.log(2)
    lines = power[: 4 * band][power[: 4 * band] > 1.5 * limit]
    return float(power[:band][power[:band] <= limit].mean()), float(lines.sum())


class Posterior:
    def __init__(self, history: History, fit: Expansion, seed: int) -> None:
        random, noise = np.random.default_rng(seed), history.noise.copy()
        forces = history.by_test(history.force)
        for test, residual in history.by_test(history.residual(fit) / history.weight).items():
            level, misfit = noise_and_misfit(residual, forces[test])
            noise[test] = math.sqrt(max(level, history.floor * history.spreads[test] ** 2) + misfit / MISFITS)
        self.history = history = history.varied(noise=noise)
        self.gain = 1 / (history.noise[history.tests[0]] * history.weight[0])
        """It scales the weighted samples to a noise of 1."""
        self.first = fit.units
        self.units, self.priors = self._shapes(fit, random)
        self.positive = np.array([name in PARTS for name, _ in self.units])
        names = list(history.terms)
        self.kinds = np.array([names.index(name) for name, _ in self.units])
        self.most = np.array([max(1, sum(name == own for own, _ in fit.units)) for name in names])
        """How often each kind of term may be present."""
        joined = -(-len(history.x) // _ROWS)
        firsts = np.arange(0, len(history.x), joined)
        rows = np.empty((len(self.units) + 1, len(firsts)))
        for row, unit in zip(rows, [*self.units, None]):
            row[:] = np.add.reduceat(history.column(unit) if unit else history.target, firsts)
        products = rows @ rows.T * (self.gain**2 / joined)
        self.gram, self.pull = products[:-1, :-1], products[-1, :-1]

    def _rivals(self, fit: Expansion) -> Iterator[tuple[Expansion, int]]:
        """The fit with each of its terms, and with each term that could take the place of one or join them."""
        history, search = self.history, Search(self.history, preload=False)
        fit = history.refine(history.solve(fit.units))
        yield from ((fit, i) for i in range(len(fit.units)))
        bar = history.criterion(fit) + _RIVAL * history.independent / (self.gain**2 * (fit.loss + history.floor))
        for start in [fit, *(history.without(fit, i) for i in range(len(fit.units)) if len(fit.units) > 1)]:
            for rival in search.extended(start, 4):
                if history.criterion(rival) < bar and (start is fit or rival.units[-1][0] not in dict(fit.units)):
                    yield rival, len(rival.units) - 1

    def _shapes(self, fit: Expansion, random: np.random.Generator) -> tuple[list[Unit], np.ndarray]:
        """The terms to choose from, and the log of the share of the prior that each stands for."""
        terms = self.history.terms
        clouds: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {name: [] for name in terms}
        serious = set()
        for rival, i in self._rivals(fit):
            serious |= {rival.units[i][0]} if len(rival.units) == len(fit.units) else set()
            if rival.units[i][1]:
                clouds[rival.units[i][0]].append(self._cloud(rival, i))
        units, priors = list[Unit](), list[float]()
        for name, term in terms.items():
            if name.startswith(_ABRUPT) and name not in serious:
                continue
            if not term.shape:
                units.append((name, ()))
                priors.append(math.log(_FAMILIAR) * (name in _PLAIN))
                continue
            box, own = _Prior(term.shape), [shape for other, shape in fit.units if other == name]
            anywhere = (np.argsort(random.random((_ANYWHERE, box.size)), axis=0) + random.random(box.size)) / _ANYWHERE
            nearby = [centre + random.normal(size=(_NEARBY, box.size)) @ root.T for centre, root in clouds[name]]
            places = np.vstack([*map(box.place, own), anywhere, *nearby])
            places = places[(np.abs(places - 0.5) <= 0.5 + 1e-9).all(axis=1)]
            density = (
                _ANYWHERE + _NEARBY * sum(_normal(places, *cloud) for cloud in clouds[name]) + np.zeros(len(places))
            )
            units += [(name, shape) for shape in (*own, *map(box.shape, places[len(own) :]))]
            priors += (-np.log(density)).tolist()
        return units, np.array(priors) - math.log(len(terms))

    def _cloud(self, fit: Expansion, i: int) -> tuple[np.ndarray, np.ndarray]:
        """The place of a term's shape, and a root of a covariance that is wider than its doubt."""
        boxes = [_Prior(self.history.terms[name].shape) for name, _ in fit.units]
        slopes = [
            self.history.slope(fit, k, j) * stretch
            for k, (_, shape) in enumerate(fit.units)
            for j, stretch in enumerate(boxes[k].stretch(shape))
        ]
        rows = self.gain * np.vstack([*slopes, fit.columns])
        prior = np.r_[np.full(len(slopes), 12.0), np.full(len(fit.units), _SIZES.max() ** -2)]
        _, sizes, axes = np.linalg.svd(np.vstack([np.linalg.qr(rows.T, "r"), np.diag(prior**0.5)]), full_matrices=False)
        root = (axes.T / sizes)[sum(box.size for box in boxes[:i]) :][: boxes[i].size]
        return boxes[i].place(fit.units[i][1]), _WIDENED * np.transpose(np.linalg.qr(root.T, "r"))

    def sums(self, random: np.random.Generator, wary: bool) -> Iterator[Sum]:
        """Draws without end. A `wary` one has further terms, as large as the data allow, however unlikely they are."""
        slots: list[tuple[int, float] | None] = [(self.units.index(unit), _SIZES.max()) for unit in self.first]
        slots += [None] * _SPARE
        while True:
            for _ in range(2):
                for i in range(len(slots)):
                    slots[i] = self._filled([each for each in slots[:i] + slots[i + 1 :] if each], random)
            chosen = [each for each in slots if each]
            for _ in range(_SPARE * wary):
                chosen += filter(None, [self._filled(chosen, random, forced=True)])
            yield self._sum(chosen, random)

    def _root(self, chosen: Sequence[tuple[int, float]]) -> tuple[list[int], np.ndarray]:
        """The inverse of the Cholesky factor of the precision of some terms' coefficients."""
        which = [index for index, _ in chosen]
        gram = self.gram[np.ix_(which, which)]
        prior = np.array([size**-2 for _, size in chosen]) + 1e-13 * gram.diagonal()
        return which, np.linalg.inv(np.linalg.cholesky(gram + np.diag(prior)))

    def _filled(
        self, others: Sequence[tuple[int, float]], random: np.random.Generator, forced: bool = False
    ) -> tuple[int, float] | None:
        """A term and the size of its coefficient for one slot, given the others."""
        which, root = self._root(others)
        overlap, sizes = root @ self.gram[which], np.ones((1, 1)) if forced else _SIZES
        novelty = np.maximum(self.gram.diagonal() - np.einsum("ij,ij->j", overlap, overlap), 0)
        precision = novelty + sizes**-2 + 1e-13 * self.gram.diagonal()
        shown = (self.pull - (root @ self.pull[which]) @ overlap) / np.sqrt(precision)
        odds = self.priors + shown**2 / 2
        if not forced:
            odds += math.log(_ODDS / len(sizes)) - np.log(precision * sizes**2) / 2
        # The chance of a positive coefficient, by a logistic likeness of the normal distribution.
        signed = shown[:, self.positive]
        odds[:, self.positive] += math.log(2) - np.logaddexp(0, -signed * (1.6 + 0.07 * signed**2))
        odds[:, (np.bincount(self.kinds[which], minlength=len(self.most)) >= self.most)[self.kinds]] = -np.inf
        odds = np.append(odds, -np.inf if forced else 0.0)
        shares = np.cumsum(np.exp(odds - odds.max()))
        size, index = divmod(int(np.searchsorted(shares, random.random() * shares[-1])), len(self.units))
        return (index, float(sizes[size, 0])) if size < len(sizes) else None

    def _sum(self, chosen: Sequence[tuple[int, float]], random: np.random.Generator) -> Sum:
        """Coefficients for these terms. An element whose coefficient keeps coming out negative is left out."""
        which, root = self._root(chosen)
        tries = (root @ self.pull[which] + random.normal(size=(20, len(which)))) @ root
        active = (tries <= 0) & self.positive[which]
        if (passive := ~active.any(axis=1)).any():
            return tuple(self.units[index] for index in which), tries[passive.argmax()]
        worst = active.sum(axis=0).argmax()
        return self._sum([each for i, each in enumerate(chosen) if i != worst], random)


class _Prior:
    """A term's shapes as places in the unit box, in which the prior is uniform. Positive ranges go by ratios."""

    def __init__(self, bounds: Sequence[tuple[float, float]]) -> None:
        self.size, self.bounds = len(bounds), np.reshape(bounds, (-1, 2)).T
        self.ratios = self.bounds[0] > 0
        self.low, high = map(self._spaced, self.bounds)
        self.width = high - self.low

    def _spaced(self, shape: Any) -> np.ndarray:
        return np.where(self.ratios, np.log(np.where(self.ratios, shape, 1)), shape)

    def place(self, shape: Sequence[float]) -> np.ndarray:
        return (self._spaced(shape) - self.low) / self.width

    def shape(self, place: np.ndarray) -> tuple[float, ...]:
        spaced = self.low + self.width * place
        return tuple(np.clip(np.where(self.ratios, np.exp(spaced), spaced), *self.bounds).tolist())

    def stretch(self, shape: Sequence[float]) -> np.ndarray:
        """The slope of each shape parameter along its axis."""
        return self.width * np.where(self.ratios, shape, 1)


def _normal(places: np.ndarray, centre: np.ndarray, root: np.ndarray) -> np.ndarray:
    distances = np.sum(np.linalg.solve(root, (places - centre).T) ** 2, axis=0)
    return np.exp(-distances / 2) / abs(np.linalg.det(root)) / math.tau ** (len(centre) / 2)
