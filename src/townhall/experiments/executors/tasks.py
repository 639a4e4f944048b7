"""What an executor needs to know about a piece of work."""

from typing import Any, Protocol

from ...envs.environment import Environment


class _HasWorld(Protocol):
    @property
    def world(self) -> Any: ...

    @property
    def workers(self) -> Any: ...

    def close(self) -> None: ...


class Task(Protocol):
    """A piece of work that can run anywhere. `work` is in steps. The tasks of one call share their world."""

    @property
    def problem(self) -> _HasWorld: ...

    @property
    def work(self) -> int: ...


def must_run_here(task: Task) -> bool:
    """Learning must go through an environment that is the user's own object, and a copy of it may lose its state."""
    world = task.problem.world
    return isinstance(world, Environment) and not world.can_be_remade()
