"""What an environment's goals and actions are called."""

from typing import Any

from .wrappers import layers

# By class, since an id says nothing of the options, and anyone can register one.
_GOALS = {
    "BreakableBottles": ("time", "delivery", "litter"),
    "DeepSeaTreasure": ("treasure", "time"),
    "FishWood": ("fish", "wood"),
    "FourRoom": ("blue squares", "green triangles", "red circles"),
    "FruitTreeEnv": ("protein", "carbs", "fats", "vitamins", "minerals", "water"),
    "MOHighwayEnv": ("speed", "right lane", "collision"),
    "MOHighwayEnvFast": ("speed", "right lane", "collision"),
    "MOLunarLander": ("landing", "shaping", "main engine", "side engines"),
    "ResourceGathering": ("enemy", "gold", "gem"),
}
_ACTIONS = {
    "BreakableBottles": ("left", "right", "pick up"),
    "CartPoleEnv": ("push left", "push right"),
    "CliffWalkingEnv": ("up", "right", "down", "left"),
    "DeepSeaTreasure": ("up", "down", "left", "right"),
    "FishWood": ("go fishing", "go to the woods"),
    "FourRoom": ("left", "up", "right", "down"),
    "FrozenLakeEnv": ("left", "down", "right", "up"),
    "FruitTreeEnv": ("left", "right"),
    "LunarLander": ("drift", "left engine", "main engine", "right engine"),
    "Minecart": ("mine", "left", "right", "accelerate", "brake", "wait"),
    "MOLunarLander": ("drift", "left engine", "main engine", "right engine"),
    "MOMountainCar": ("push left", "coast", "push right"),
    "MountainCarEnv": ("push left", "coast", "push right"),
    "ResourceGathering": ("up", "down", "left", "right"),
    "TaxiEnv": ("south", "north", "east", "west", "pick up", "drop off"),
}


def goal_names_of(env: Any) -> list[tuple[str, ...]]:
    """Each list of names that `env` has, from the outermost wrapper's in, since a wrapper can change the rewards."""
    *_, bare = layers(env)
    return [*_declared(env, "goal_names"), _known_goals(bare)]


def action_names_of(env: Any) -> tuple[str, ...]:
    *_, bare = layers(env)
    return next(iter(_declared(env, "action_names")), _ACTIONS.get(_library_class(bare), ()))


def _declared(env: Any, attribute: str) -> list[tuple[str, ...]]:
    found = (getattr(layer, attribute, None) for layer in layers(env))
    return [tuple(map(str, names)) for names in found if names is not None]


def _known_goals(bare: Any) -> tuple[str, ...]:
    kind = _library_class(bare)
    if kind == "Minecart":
        return *(f"ore {ore + 1}" for ore in range(bare.ore_cnt)), "fuel"
    if kind == "MOMountainCar":
        moving = () if bare.remove_move_penalty else ("move",) if bare.merge_move_penalty else ("reverse", "forward")
        return "time", *moving, *(["speed"] if bare.add_speed_objective else [])
    return _GOALS.get(kind, ())


def _library_class(bare: Any) -> str:
    """The name of its class, if that is Gymnasium's or MO-Gymnasium's own."""
    return type(bare).__name__ if type(bare).__module__.startswith(("gymnasium.", "mo_gymnasium.")) else ""
