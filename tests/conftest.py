import ctypes
import sysconfig
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import swaygraph as sg

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# OpenSeesPy brings its own BLAS for Linux, but does not find it unless the system has one too.
for library in Path(sysconfig.get_path("purelib")).glob("openseespylinux/lib/libblas.so.3"):
    for needed in (*library.parent.glob("libquadmath*"), *library.parent.glob("libgfortran*"), library):
        ctypes.CDLL(needed)

settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("realdata") and not DATA.is_dir():
        pytest.skip("../shared/data is absent")


@pytest.fixture(scope="session")
def data():
    """The folder of real measurements; use it with the `realdata` marker."""
    return DATA


@pytest.fixture
def frame():
    """Two storeys and a Duffing absorber."""
    model = sg.Model().add("floor1", sg.Mass(15)).add("floor2", sg.Mass(15)).add("bob", sg.Mass(1))
    model.add("storey1", sg.Spring(250) + sg.Damper(1.25), between=("ground", "floor1"))
    model.add("storey2", sg.Spring(250) + sg.Damper(1.25), between=("floor1", "floor2"))
    return model.add("tmd", sg.Duffing(k=39.48, k3=10, c=1.25), between=("floor2", "bob"))


def sdof(mass, element, **start):
    """The mass `m` on the element `e`."""
    return sg.Model().add("m", sg.Mass(mass, **start)).add("e", element, between=("ground", "m"))
