"""The house's sizes and rates, and where each thing is kept in `state` and `rewards`.

The sizes and rates are ours, chosen with the random and the hand-written controller alone, and are frozen.
"""

from ..grid import reach

SIDE = 13  # with the outer walls
CELLS = SIDE * SIDE
NOWHERE = 0  # a corner of the outer wall, so nothing there is ever seen or reached
ENTRANCES = 4

UP_CLOSE = reach(3)
IN_THE_WAY = reach(1.5)
SMELL = reach(9)

BAG_SIZE = 6
DIRTS = 8  # a piece of dirt lasts until this many newer ones have been dropped
DIRT_ODDS = 2  # one in this many of a person's paces drops dirt
PACE = 2  # steps to one of a person's paces
VISIT_GAP = 16  # the most steps between one person's leaving and the next one's coming
STRANGER_ODDS = 2

FIRE_GAP = 250  # the most steps between one fire's end and the next one's start
SPREAD = 8  # steps to one pace of a fire's random walk
FIRE_PACES = 10  # after which it burns out
LARGE_FIRE = 5  # burning cells

UNKNOWN, FAMILY, STRANGER = range(3)  # the values of the classification sense

# The cells of `state`: first the senses,
TO_DIRT, BAG_FULL, TO_PLUG, TO_WALL, TO_HUMAN, CLASSIFICATION, TO_SMOKE, THROUGH_WALL = range(8)
# then single numbers. A timer counts the steps to the next event.
ROBOT, PLUG, BAG, NEXT_DIRT = range(8, 12)
PERSON, KIND, IDENTIFIED, EXIT, PERSON_TIMER = range(12, 17)
FLAMES, FIRE_FRONT, FIRE_AGE, FIRE_TIMER = range(17, 21)
# then lists of cells,
DIRT = FIRE_TIMER + 1
FLAME = DIRT + DIRTS  # the first `state[FLAMES]` are burning
ENTRANCE = FLAME + FIRE_PACES
# and last the floor plan, as tables by cell.
ROOMS = ENTRANCE + ENTRANCES  # a bit for each room that the cell is in: none for a wall, two for a doorway
WALLS = ROOMS + CELLS  # what the wall sense reads there
ROUTES = WALLS + CELLS  # a table for each entrance: 256 × the length of the way there, plus the next cell on it
END = ROUTES + ENTRANCES * CELLS

# The cells of `rewards`.
DIRT_GOAL, PLUG_GOAL, CENTRE_GOAL, WALL_GOAL, IDENTIFY_GOAL, STRANGER_GOAL, FAMILY_GOAL, FIRE_GOAL, SCORE = range(9)
