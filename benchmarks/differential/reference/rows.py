"""The table that the compiled equations read: a row for each signal block, and for each part of an element."""

import numpy as np

ROW = np.dtype(
    [
        ("kind", int),
        ("p", float, 16),  # The parameters, in the order in which the law unpacks them.
        ("state", int),  # Where its states begin.
        ("inputs", int, 3),  # The columns of the values that it reads.
        ("output", int),  # The column that it writes. An element's d is in the one before its force.
        ("ends", int, 2),  # The coordinates that an element joins, with -1 for the ground.
        ("parts", int),  # How many of the following rows are the parts of this series.
        ("mode", int),  # Which branch of its law holds. It changes only between steps.
        ("wanted", int),  # The mode that the last evaluation called for.
        ("creep", float),  # In a series, the speed of a part is creep + compliance times the rate of the force.
        ("compliance", float),
    ],
    align=True,
)

SOURCE, DELAY, HELD, SUM, PRODUCT, CLIP, DEAD_ZONE, LOOKUP, SWITCH, LINEAR, PID, LOAD = range(12)
ELASTIC, TABLE, GAP, BILINEAR, BOUC_WEN, DEGRADING, DAHL, LUGRE, RELAXING, DASHPOT, SLIDER = range(12, 23)
FLYWHEEL, ACTUATOR, MR_DAMPER, SERIES = range(23, 27)
