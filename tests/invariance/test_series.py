"""A `Series` against the same parts with a tiny mass at the joint, which needs no algebra."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

import swaygraph as sg
from tests.blocks.reference import QUAKE, error, oscillator
from tests.blocks.specimens import SPECIMENS

APART = (
    "Spring",
    "IMKBilinear",
    "IMKPeakOriented",
    "IMKPinching",
    "SelfCentering",
)  # replaced here, or tested elsewhere
PARTS = {
    name: block
    for name, make in SPECIMENS.items()
    if isinstance(block := make(), sg.Element) and not block.inputs and name not in APART
}
PARTS |= {
    "Spring": sg.Spring(70),
    "slack": sg.Gap(300, 0.004, side="tension"),
    "plastic": sg.Bilinear(90, 0.35),
    "unbraced": sg.Viscous(1.3, 0.5),
}
SHAKING = {"ground": QUAKE, "duration": 2.6}


@pytest.mark.parametrize(("first", "second"), list(itertools.combinations(PARTS, 2)))
def test_a_pair_equals_its_twin_with_a_mass_or_is_refused_at_once(first, second):
    one, other = PARTS[first], PARTS[second]
    try:
        series = sg.Series(one, other)
    except sg.Error as refusal:
        assert "Mass" in str(refusal)
        assert {first, second} & {"Coulomb", "Gap", "LuGre", "Network", "PassiveNetwork"}
        return
    # The weak dashpots beside both parts keep the tiny mass from ringing.
    twin = oscillator().add("joint", sg.Mass(1e-10))
    twin.add("one", one + sg.Damper(2e-4), between=("ground", "joint"))
    twin.add("other", other + sg.Damper(2e-4), between=("joint", "m"))
    expected = sg.simulate(twin, **SHAKING, solver=sg.ESDIRK(1e-6))["m.x"]
    assert error(sg.simulate(oscillator(series), **SHAKING)["m.x"], expected) < 5e-4


@given(
    st.lists(
        st.sampled_from(sorted(PARTS.keys() - {"Coulomb", "Gap", "LuGre", "Network", "PassiveNetwork"})),
        min_size=2,
        max_size=4,
    ),
    st.randoms(),
)
def test_the_order_of_the_parts_does_not_matter(names, random):
    runs = [
        sg.simulate(oscillator(sg.Series(*map(PARTS.get, order))), **SHAKING)
        for order in (names, random.sample(names, len(names)))
    ]
    assert error(runs[0]["m.x"], runs[1]["m.x"]) < 2e-4
    assert runs[0].peak("device.force") == pytest.approx(runs[1].peak("device.force"), rel=2e-3)
