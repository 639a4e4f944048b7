import pytest
from report.corridor import AWKWARD, Corridor

import townhall as th

SECTIONS = ["Who gave up what", "The trade-offs", "Learning curves", "Who led how often", "An episode, step by step"]
QUICK = {"steps": 600, "eval_steps": 300, "seed": 0, "curves": True}


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    methods = ["compromise", "w-learning", "worst-unhappiness-suggested"]
    results = {
        "sea": th.compare("deep-sea-treasure-v0", methods, seeds=2, workers=1, **QUICK | {"steps": 3000}),
        "awkward": th.compare(Corridor(AWKWARD), methods, seeds=2, **QUICK),
        "led": th.train(Corridor(), "w-learning", gamma=0, **QUICK),
        "front": th.front(Corridor(AWKWARD[:2]), steps=300, seed=0),
        "tune": th.tune(Corridor(AWKWARD[:3]), trials=16, seeds=2, **QUICK),
        "testbed": th.testbed(runs=20, steps=100),
    }
    folder = tmp_path_factory.mktemp("pages")
    return {name: result.report(folder / f"{name}.html") for name, result in results.items()}


@pytest.mark.parametrize("width", [360, 1280])
@pytest.mark.parametrize("name", ["sea", "awkward", "led", "front", "tune", "testbed"])
def test_a_page_stands_alone_and_fits_the_screen(visit, pages, name, width):
    page = visit(pages[name], width)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("h1").bounding_box()["y"] < 150
    heights = page.eval_on_selector_all("svg text", "all => all.map(text => text.getBoundingClientRect().height)")
    assert min(heights) >= 9
    assert page.troubles == []


def test_a_faulty_page_would_be_noticed(visit, tmp_path):
    (path := tmp_path / "faulty.html").write_text('<img src="absent.png"><script>missing()</script>')
    troubles = " ".join(visit(path).troubles)
    assert "absent.png" in troubles
    assert "missing is not defined" in troubles


def test_a_comparison_opens_with_its_finding_and_has_every_section(visit, pages):
    page = visit(pages["sea"])
    assert page.inner_text("h1").startswith("compromise left the worst-off goal least unhappy")
    assert page.locator("h2").all_inner_texts() == [SECTIONS[0], "The figures", *SECTIONS[1:], "To reproduce it"]
    assert "the front" in page.locator("svg").first.text_content()
    assert page.evaluate("document.getElementById('picture').naturalWidth") > 100


def test_dots_stand_at_their_unhappiness(visit, pages):
    page = visit(pages["led"])
    zero, one = (_middle(page.locator(".axis .track").get_by_text(tick, exact=True)) for tick in "01")
    lanes = page.locator(".lane").all()
    assert len(lanes) == 4
    for lane in lanes:
        unhappiness = float(lane.get_attribute("title").split()[1])
        assert (_middle(lane.locator(".dot")) - zero) / (one - zero) == pytest.approx(
            min(unhappiness, 1), abs=0.25 if unhappiness > 1 else 0.01
        )


def _middle(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2


def test_the_player_steps_and_plays(visit, pages):
    page = visit(pages["led"])
    first = page.get_attribute("#picture", "src")
    assert page.inner_text("#count") == "Step 1 of 3"
    assert page.inner_text("#headline") == "Action: cake!, led by cake"
    assert page.locator(".wish").all_inner_texts() == ["tea!", "cake!"]
    assert page.locator(".loss").all_inner_texts() == ["2", "0"]
    page.click("#next")
    assert page.inner_text("#count") == "Step 2 of 3"
    assert page.get_attribute("#picture", "src") != first
    page.keyboard.press("ArrowLeft")
    page.click("#back")
    assert (page.inner_text("#count"), page.get_attribute("#picture", "src")) == ("Step 1 of 3", first)
    page.click("#play")
    page.get_by_text("The episode ends").wait_for()
    assert (page.inner_text("#play"), page.inner_text("#about")) == ("Play", "Rewards in all: cake 9.")
    assert page.troubles == []


def test_names_stay_text_and_keep_their_colours(visit, pages):
    page = visit(pages["awkward"])
    assert page.locator(".key").first.locator("li").all_inner_texts() == AWKWARD
    assert page.locator(".wish").all_inner_texts() == [f"{name}!" for name in AWKWARD]
    assert all(name in page.locator("svg").first.text_content() for name in AWKWARD)
    marked = page.eval_on_selector_all(
        ":is(li, th, td) > .mark", "all => all.map(mark => [mark.parentNode.textContent, mark.style.background])"
    )
    pairs = set(map(tuple, marked))
    assert len(marked) > 20
    assert len(pairs) == len(dict(pairs)) == len({colour for _, colour in pairs}) == len(AWKWARD)
    assert page.troubles == []
