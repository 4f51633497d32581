"""Record tools, against the closed forms for sines and polynomials."""

import numpy as np
import pytest
from scipy.signal import welch

import swaygraph as sg

T = 0.005 * np.arange(4001)


def sines(*frequencies, t=T):
    return sum(np.sin(2 * np.pi * hz * t) for hz in frequencies)


def test_intensity_measures_of_a_sine():
    record = sg.Record(3 * sines(1), 0.005, units="m/s2")
    assert (record.pga, record.pgv) == pytest.approx((3, 3 / np.pi), rel=1e-4)
    assert record.arias_intensity == pytest.approx(np.pi / (2 * 9.80665) * 4.5 * 20)
    assert record.padded(3, 2).significant_duration() == pytest.approx(18, abs=1e-4)
    assert record.padded(3, 2).significant_duration(0, 1) == pytest.approx(20)


def test_scaling_and_cutting():
    record = sg.el_centro()
    assert record.scaled_to_pga(2).pga == pytest.approx(2)
    assert sg.spectrum(record.scaled_to_sa(4, period=1.2), 1.2).psa == pytest.approx(4)
    assert record.time_scaled(0.2).dt == pytest.approx(0.004)
    assert record.trimmed(0.14, 0.3).values.tolist() == record.values[7:16].tolist()
    assert record.padded(1, before=0.1).values.tolist() == [0] * 5 + record.values.tolist() + [0] * 50
    assert record.resampled(0.01).values[::2] == pytest.approx(record.values)
    assert record.trimmed(1).name == "El Centro"


@pytest.mark.parametrize("dt", [0.02, 0.013])
def test_coarser_steps_do_not_alias(dt):
    coarse = sg.Signal(sines(15, 45), 0.005).resampled(dt)
    assert coarse.values == pytest.approx(sines(15, t=coarse.t), abs=1e-3)


def test_filter_keeps_the_band_in_phase():
    filtered = sg.Signal(sines(0.1, 4, 60), 0.005).filtered(low_hz=1, high_hz=16)
    assert filtered.values[800:-800] == pytest.approx(sines(4)[800:-800], abs=1e-3)
    assert sg.Signal(sines(8), 0.005).filtered(high_hz=8).values[800:-800] == pytest.approx(sines(8)[800:-800] / 2)


def test_baseline_correction_removes_a_polynomial():
    clean = sg.el_centro().baseline_corrected()
    drifting = clean.with_samples(clean.values + 0.1 + 0.01 * clean.t - 0.001 * clean.t**2)
    assert drifting.baseline_corrected().values == pytest.approx(clean.values, abs=1e-10)
    assert clean.velocity[-1] == pytest.approx(0, abs=1e-12)


def test_kanai_tajimi_has_its_power_spectrum():
    record = sg.kanai_tajimi(2, duration=3000, hz=3, damping=0.4, low_hz=0, envelope=False, seed=1)
    hz, power = welch(record.values, 100, nperseg=512)
    r2 = (hz[3:-1] / 3) ** 2
    ratio = power[3:-1] * ((1 - r2) ** 2 + 0.64 * r2) / (1 + 0.64 * r2)
    assert ratio == pytest.approx(ratio.mean(), rel=0.15)  # five standard errors of Welch's estimate
    assert record.pga == pytest.approx(2)
    assert np.array_equal(sg.kanai_tajimi(seed=4).values, sg.kanai_tajimi(seed=4).values)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda record: record.filtered(high_hz=30), "Nyquist"),
        (lambda record: record.filtered(5, 1), "below"),
        (lambda record: record.trimmed(40), "lasts 31.18"),
        (lambda record: record.resampled(1e-12), "limit"),
        (lambda record: record.resampled(100), "longer"),
        (lambda record: record.scaled(0).scaled_to_pga(1), "zero"),
        (lambda record: record.padded(aftr=1), "after"),
    ],
)
def test_errors(call, cause):
    with pytest.raises(sg.Error, match=cause):
        call(sg.el_centro())


@pytest.mark.parametrize("high", [1.1, 1.5, 3])
def test_a_band_keeps_its_middle_and_half_of_its_edges(high):
    for hz, gain in ((1, 0.5), (high**0.5, 1), (high, 0.5)):
        wave = np.sin(2 * np.pi * hz * 0.02 * np.arange(30_000))
        kept = sg.Signal(wave, 0.02).filtered(1, high).values
        assert kept[10_000:20_000] == pytest.approx(gain * wave[10_000:20_000], abs=1e-4)
