"""Finding the user's code, and closing what was made from it."""

import importlib
import queue
import sys
import types

import pytest
from gymnasium.wrappers import TimeLimit
from scale.scale_envs import Corridor

import townhall as th
from townhall.envs.opening import open_world

SOURCE = """
import queue
import townhall as th
from shop_settings import GOAL

def make():
    import shop_late
    queue.Queue()
    return th.TableWorld([[[0]]], [[[1.0]]], [[[1, 1, 1]]], goals=[{name!r}, GOAL, shop_late.GOAL])
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def world(folder, file="shop.py"):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / file).write_text(SOURCE.format(name=folder))
        for part in "settings", "late":
            (tmp_path / folder / f"shop_{part}.py").write_text(f"GOAL = '{folder} {part}'")

    yield world
    for name in [name for name in sys.modules if name.startswith("shop")]:
        del sys.modules[name]


def comes_from(folder, world):
    return tuple(open_world(world).compiled.goals) == (folder, f"{folder} settings", f"{folder} late")


def test_files_of_one_name_are_told_apart_with_the_files_beside_them(write, monkeypatch, tmp_path):
    write("v1"), write("v2")
    for folder in "v1", "v2", "v1":
        assert comes_from(folder, f"{folder}/shop.py:make")
    for folder in "v2", "v1":
        monkeypatch.chdir(tmp_path / folder)
        assert comes_from(folder, "shop:make")


def test_the_program_keeps_a_module_that_it_imported_itself(write, tmp_path):
    write("mine"), write("other")
    sys.path.insert(0, str(tmp_path / "mine"))
    mine = importlib.import_module("shop")
    assert tuple(open_world("other/shop.py:make").compiled.goals)[:2] == ("other", "other settings")
    assert sys.modules["shop"] is mine
    mine.GOAL = "changed"
    assert "changed" in open_world("mine/shop.py:make").compiled.goals


@pytest.mark.parametrize("name", ["queue", "numpy", "townhall", "shop.v2", "shop-2"])
def test_a_file_may_have_any_name(write, monkeypatch, name):
    write("here", f"{name}.py")
    assert comes_from("here", f"here/{name}.py:make")
    monkeypatch.chdir("here")
    assert not name.isidentifier() or comes_from("here", f"{name}:make")
    assert sys.modules["queue"] is queue and sys.modules["townhall"] is th


def test_a_missing_file_is_not_looked_for_elsewhere(write):
    write("v1")
    assert comes_from("v1", "v1/shop.py:make")
    with pytest.raises(th.InputError, match="no such file"):
        th.train("v3/shop.py:make")


class Simulator(Corridor):
    closed = 0

    def close(self):
        self.closed += 1


def test_what_we_made_is_closed_once_and_made_again():
    made = []
    world = open_world(lambda: made.append(Simulator()) or made[-1])
    world.close(), world.close()
    assert [env.closed for env in made] == [1]
    assert world.env is made[1] and not made[1].closed


def test_the_user_s_own_object_stays_open(monkeypatch):
    env = Simulator()
    holder = types.ModuleType("holder")
    holder.env = env
    monkeypatch.setitem(sys.modules, "holder", holder)
    for given in env, lambda: env, lambda: TimeLimit(env, 5), lambda kept=env: kept, lambda: holder.env, "holder:env":
        world = open_world(given)
        world.close()
        assert world.env.unwrapped is env and not env.closed and not world.can_be_remade()
