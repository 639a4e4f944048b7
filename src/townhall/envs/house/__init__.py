"""The House Robot: clean a house, watch strangers, give way to the family, and put fires out.

A reconstruction from the prose of Humphrys's thesis; `layout` has the sizes and rates, which are ours.
"""

from ..compiled import CompiledWorld
from ..grid import ACTION_NAMES, DIRECTIONS, bearing_table, move_table
from . import layout
from .by_hand import controller
from .picture import render
from .rules import reset, step

HOUSE_ROBOT = CompiledWorld(
    name="house-robot",
    actions=len(ACTION_NAMES),
    action_names=ACTION_NAMES,
    senses={
        "dirt": DIRECTIONS,
        "bag": 2,
        "plug": DIRECTIONS,
        "wall": DIRECTIONS,
        "human": DIRECTIONS,
        "classification": 3,
        "smoke": DIRECTIONS,
        "through_wall": 2,
    },
    goals={
        "dirt": ("dirt", "bag"),
        "plug": ("plug",),
        "centre": ("wall",),
        "wall": ("wall",),
        "identify": ("human", "classification"),
        "stranger": ("human", "classification"),
        "family": ("human", "classification"),
        "fire": ("smoke", "through_wall"),
    },
    hidden=layout.END - layout.ROBOT,
    constants=(move_table(layout.SIDE), bearing_table(layout.SIDE, torus=False)),
    reset=reset,
    step=step,
    controller=controller,
    render=render,
    scored=True,
    gamma=0.6,
)
