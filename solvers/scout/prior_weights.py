"""Written by `arcprio fit-priors`."""

CLICK_PRIOR_WEIGHTS = [
    0.04,  # bias
    -0.03,  # size
    -0.15,  # size squared
    -0.10,  # elongation
    -0.09,  # share of its box filled
    0.19,  # twins
    -0.42,  # has no twin
    -0.13,  # same shape in other colours
    0.20,  # area of its colour
    -0.42,  # touches the rim
    0.23,  # one pixel thin
    0.53,  # size of its neighbours
    -0.05,  # enclosed by one neighbour
]
