"""Reports, notebook displays and animations."""

import base64
import io
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import swaygraph as sg
from swaygraph.plots.elevation import Elevation


class Parsed(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.sources, self.words = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.words.append(data)


def written(result, tmp_path, **options):
    return Parsed(sg.report(result, tmp_path / "report.html", **options).read_text(encoding="utf-8"))


def test_a_report_is_complete_and_self_contained(run, tmp_path):
    page = written(run, tmp_path)
    assert {"Model", "Inputs", "Peaks", "Response", "Energy", "Solver", "Versions"} <= set(page.words)
    assert {f"{run.peak('tmd.force'):.5g}", repr(run.solver), sg.__version__, np.__version__} <= set(page.words)
    assert [source.partition(";")[0] for source in page.sources] == ["data:image/svg+xml", *["data:image/png"] * 2]
    assert ElementTree.fromstring(base64.b64decode(page.sources[0].partition(",")[2])).tag.endswith("svg")
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


def test_a_comparison_report_says_when_a_block_left_its_range(frame, learned, tmp_path):
    with pytest.warns(sg.Caution):
        both = sg.compare(frame, frame.replace("tmd", learned), ground=sg.el_centro().scaled(20))
    page = written(both, tmp_path)
    assert {both.second.extrapolated["tmd"], "Model: learned tmd", f"{both.second.peak('tmd.d'):.5g}"} <= set(
        page.words
    )


def test_names_stay_text_in_pages(tmp_path):
    name = '<script>é & "$\x01</script>'
    model = sg.Model().add(name, sg.Mass(1, x0=0.1)).add("<b>", sg.Spring(40), ("ground", name))
    run = sg.simulate(model, duration=2)
    page = written(run, tmp_path, title="</title><i>")
    assert {name, "<b>", "</title><i>"} <= set(page.words)
    ElementTree.fromstring(base64.b64decode(page.sources[0].partition(",")[2]))
    for parsed in (page, Parsed(sg.to_html(model)), Parsed(sg.to_html(run))):
        assert not {"script", "b", "i"} & parsed.tags
        assert "img" in parsed.tags


def test_an_abridged_table_keeps_the_largest_peak(tmp_path):
    stiffness = np.full(450, 1e7)
    stiffness[1] = 1e5
    run = sg.simulate(sg.shear_building(1, stiffness), ground=sg.Sine(1, 1, 0.3))
    page = written(run, tmp_path)
    assert f"{run.peak('storey2.d'):.5g}" in page.words
    assert any("of 450 rows" in words for words in page.words)


def test_a_refused_report_leaves_the_file_alone(run, tmp_path):
    (tmp_path / "model.toml").write_text("kept", encoding="utf-8")
    with pytest.raises(sg.Error, match=r"\.html"):
        sg.report(run, tmp_path / "model.toml")
    with pytest.raises(sg.Error, match="simulate or compare"):
        sg.report(run.model, tmp_path / "model.html")
    with pytest.raises(sg.Error, match="Cannot write"):
        sg.report(run, tmp_path / "absent" / "run.html")
    assert [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()] == ["kept"]


def test_a_thing_without_a_picture_shows_as_text():
    assert sg.to_html(sg.RK4()) == "<pre>RK4(substeps=1)</pre>"


def test_an_animation_follows_the_motion(tmp_path):
    model = sg.Model().add("m", sg.Mass(1, x0=0.1)).add("k", sg.Spring((2 * np.pi) ** 2), ("ground", "m"))
    animation = sg.animate(sg.simulate(model, duration=1), tmp_path / "sway.gif", speed=1, fps=10)
    gif, centres = Image.open(io.BytesIO((tmp_path / "sway.gif").read_bytes())), []
    assert (gif.n_frames, gif.info["duration"]) == (11, 100)
    for frame in range(gif.n_frames):
        gif.seek(frame)
        stage = np.asarray(gif.convert("RGB"), dtype=int)[:, : gif.width * 45 // 100]
        centres.append(np.nonzero(stage[..., 2] - stage[..., 0] > 100)[1].mean())
    centres = 2 * (np.array(centres) - min(centres)) / np.ptp(centres) - 1
    assert centres == pytest.approx(np.cos(2 * np.pi * animation.times), abs=0.04)  # x = x0 cos(2 pi t)
    assert Parsed(animation._repr_html_()).sources[0].startswith("data:image/gif")


def test_neighbours_stand_side_by_side_and_dampers_carry_nothing():
    model = sg.Model().add("a", sg.shear_building(1, 9, floors=2)).add("b", sg.shear_building(1, 9, floors=1))
    model.add("sky", sg.Damper(1), ("ground", "a.floor2")).add("stop", sg.Gap(9, 1), ("a.floor1", "b.floor1"))
    shape = Elevation(model)
    assert shape.places[:, 1].tolist() == [1, 2, 1]
    assert shape.places[0, 0] == shape.places[1, 0] < shape.places[2, 0] - 1
    assert len(shape.ties(np.zeros(4))) == 1


@pytest.mark.parametrize(
    ("options", "message"), [({"path": "sway.mp4"}, "GIF"), ({"speed": 1e-3}, "frames"), ({"fps": 0}, "fps")]
)
def test_animation_mistakes(run, options, message):
    with pytest.raises(sg.Error, match=message):
        sg.animate(run, **options)


def test_signals_measurements_and_spectra_show_in_a_notebook():
    quake = sg.el_centro()
    test = sg.Measurement(0.1, [0, 1, 0, -1], [0, 2, 1, -2], v=[1, 0, -1, 0])
    for thing in (quake, sg.Sine(1, 1, 3), sg.Step(), test, sg.spectrum(quake, [0.5, 1])):
        assert Parsed(thing._repr_html_()).sources[0].startswith("data:image/")
