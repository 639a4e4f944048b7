import dataclasses
import html
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from report.corridor import Corridor

import townhall as th
from townhall.cli.app import main
from townhall.core.intervals import Estimate

QUICK = {"steps": 600, "eval_steps": 300, "seed": 0}
WORLD = f"{Path(__file__).parent / 'corridor.py'}:Corridor"


def command_in(path):
    return html.unescape(re.search(r'<code id="command">(.*?)</code>', path.read_text(), re.S)[1])


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as end:
        main([str(each) for each in arguments])
    return end.value.code, *capsys.readouterr()


@pytest.mark.parametrize(
    "arguments",
    [
        ["compare", WORLD, "--methods", "negotiated", "--methods", "compromise", "--seeds", 2, "--no-lottery"],
        ["train", WORLD, "--goals", "it's; $(echo a),=1+1 *", "--env-arg", "length=4", "--save", "kept.policy"],
        ["front", WORLD, "--reference", "-1,-2"],
        ["tune", WORLD, "--trials", 16, "--seeds", 2, "--eval-steps", 100],
        ["testbed", "--runs", 10, "--explorer", "softmax:0.5", "--explorer", "greedy"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_the_command_shown_gives_the_same_page(capsys, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    first = tmp_path / "private" / "my page.html"
    code, printed, _ = run(capsys, *arguments, "--steps", 300, "--report", first, "--json")
    assert code == 0
    assert json.loads(printed)
    assert "private" not in first.read_text()
    shell = f'townhall() {{ printf "%s\\0" "$@"; }}; {command_in(first)}'
    words = subprocess.run(["sh", "-c", shell], capture_output=True, text=True, check=True).stdout.split("\0")[:-1]
    code, printed, _ = run(capsys, *words)
    assert code == 0
    assert f"Report: {tmp_path / 'my page.html'}" in printed
    assert (tmp_path / "my page.html").read_text() == first.read_text()


def test_the_python_call_shown_gives_the_same_figures(tmp_path):
    world, goals = Corridor(), [th.Goal("a'b", strength=2.0), "c"]
    explorer = th.EpsilonGreedy(0.5, final=0.1, over=100)
    first = th.compare(world, ["negotiated"], seeds=2, steps=50, eval_steps=99, explorer=explorer, goals=goals)
    source, names = command_in(first.report(tmp_path / "page.html")), {"world": world}
    assert "# Your own, as before: world" in source
    exec(source, names)
    assert names["result"].rows() == first.rows()
    assert names["result"].settings == first.settings


def test_a_path_that_cannot_be_written_is_refused_before_the_work(capsys, tmp_path):
    code, _, error = run(capsys, "compare", "no-such-world", "--report", tmp_path)
    assert (code, error) == (2, f"Error: Cannot write a file at {tmp_path}.\n")


def test_a_world_that_fails_to_draw_or_to_play_loses_no_results(tmp_path):
    world = Corridor(picture="broken")
    result = th.train(world, **QUICK)
    page = result.report(tmp_path / "page.html").read_text()
    assert "could not be drawn (RuntimeError: no &lt;canvas&gt;)" in page
    assert 'id="wishes"' in page
    assert world.render_mode is None
    world.reset = None
    page = result.report(tmp_path / "page.html").read_text()
    assert "No episode could be played" in page
    assert "Who gave up what" in page


def test_pictures_that_do_not_compress_keep_the_page_small(tmp_path):
    page = th.train(Corridor(picture="noise", length=500), "collective", **QUICK).report(tmp_path / "page.html")
    assert 1e6 < page.stat().st_size < 5e6


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: th.train(Corridor(), steps=300, eval_steps=0), "Expected from what was learned"),
        (lambda: th.compare(Corridor(), ["collective"], steps=30, eval_steps=0, curves=True), "Nothing was scored"),
        (lambda: th.compare(Corridor(), ["collective"], seeds=1, **QUICK), "Give curves=True"),
        (lambda: th.train(Corridor(), "monolithic", curves=True, **QUICK), "overall"),
        (lambda: th.train(Corridor(["one"]), curves=True, **QUICK), "No action makes a difference"),
        (
            lambda: th.train(Corridor(), "collective", steps=5, eval_steps=9, curves=True, best=[9, 9], random=[0, 0]),
            "Learning curves",
        ),
        (lambda: th.front(Corridor(["one"]), steps=30), "One policy is"),
        (lambda: th.tune(Corridor(), trials=16, steps=100, eval_steps=0), "but not scored"),
        (lambda: th.testbed(th.Greedy(), runs=1, steps=1), "Greedy"),
        (lambda: th.sweep(th.EpsilonGreedy(), "epsilon", [0, 0.1], runs=5, steps=9), "The effect of epsilon"),
    ],
)
def test_thin_results_make_honest_pages(tmp_path, make, said):
    page = make().report(tmp_path / "page.html").read_text()
    assert said in page
    assert not re.search(r"\bnan\b|could not|No episode", re.sub(r"base64,[^\"]*", "", page))


def test_a_table_is_shown_with_its_exact_front(tmp_path):
    world = th.TableWorld(np.zeros((1, 2, 1), int), np.ones((1, 2, 1)), [[[1, 0], [0, 3]]])
    result = th.train(world, eval_steps=2000, seed=0)
    from matplotlib.figure import Figure

    front, star, _ = result.plot(Figure().subplots(), "front").lines
    assert front.get_xydata() == pytest.approx(np.array([[0, 3], [1, 0]]))
    assert star.get_xydata()[0] == pytest.approx([0.5, 1.5], abs=0.1)
    assert 'id="wishes"' in result.report(tmp_path / "page.html").read_text()


def test_drawing_leaves_pygame_free_to_open_a_window(tmp_path, monkeypatch):
    monkeypatch.delenv("SDL_VIDEODRIVER", raising=False)
    if "pygame" in sys.modules:
        sys.modules["pygame"].quit()
    run = th.train("resource-gathering-v0", steps=300, eval_steps=0)
    assert 'id="picture"' in run.report(tmp_path / "page.html").read_text()
    assert "SDL_VIDEODRIVER" not in os.environ
    assert not sys.modules["pygame"].display.get_init()


def test_the_chart_shows_a_lopsided_interval_by_its_ends(tmp_path):
    found = th.compare(Corridor(), ["negotiated"], seeds=2, **QUICK)
    found.results["negotiated"] = dataclasses.replace(found["negotiated"], worst=Estimate(0.37, 0.01, 0.53))
    page = found.report(tmp_path / "page.html").read_text()
    assert "<b>0.37</b> (0.36 to 0.90)" in page
    assert not re.search(r"±\s0\.53", page)
