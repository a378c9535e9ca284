"""Written by `arcprio fit-priors`."""

CLICK_PRIOR_WEIGHTS = [
    -0.11,  # bias
    0.02,  # size
    -0.44,  # size squared
    -0.25,  # elongation
    0.05,  # share of its box filled
    0.31,  # twins
    -1.00,  # has no twin
    -0.66,  # same shape in other colours
    -0.32,  # area of its colour
    0.06,  # touches the rim
    -0.36,  # one pixel thin
    0.25,  # size of its neighbours
    0.90,  # enclosed by one neighbour
]
