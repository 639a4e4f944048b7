"""How long work reports its progress."""

from collections.abc import Callable

Watch = Callable[[int], None]  # told how many more steps are done; it stops the work by raising
