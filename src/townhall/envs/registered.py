"""The thesis's worlds as Gymnasium environments."""

from .ant import ANT_WORLD
from .as_gymnasium import CompiledEnv
from .house import HOUSE_ROBOT


class AntWorldEnv(CompiledEnv):
    """Bring food to the nest, and keep away from predators.

    ## Observation Space
    Whether the ant is carrying, and the directions of the nest, food and a predator.

    ## Action Space
    Eight moves, clockwise from north, and staying.

    ## Reward Space
    0 or 1 for each of food, nest and predator. The overall score is `info["score"]`.

    ## Episode End
    Never. Give `max_episode_steps` to `make` for a time limit.
    """

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(ANT_WORLD, render_mode, reward_bounds=(0, 1))


class HouseRobotEnv(CompiledEnv):
    """Clean a house, watch strangers, give way to the family, and put fires out. Each reset draws a new house.

    ## Observation Space
    Dirt, bag full, plug, wall, human, classification, smoke, and smoke through a wall.

    ## Action Space
    Eight moves, clockwise from north, and staying.

    ## Reward Space
    0 or 1 for each of dirt, plug, centre, wall, identify, stranger, family and fire. The overall score is
    `info["score"]`.

    ## Episode End
    Never. Give `max_episode_steps` to `make` for a time limit.
    """

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(HOUSE_ROBOT, render_mode, reward_bounds=(0, 1))
