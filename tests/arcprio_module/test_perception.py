import colorsys
import math

import numpy as np
import pytest

from arcprio import PALETTE, features, segment, state_key, status_bar_mask


def flood_fill(frame):
    labels, regions = np.full(frame.shape, -1), []
    for start in np.ndindex(frame.shape):
        if labels[start] >= 0:
            continue
        labels[start], region = len(regions), [start]
        for y, x in region:
            for near in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                inside = 0 <= near[0] < frame.shape[0] and 0 <= near[1] < frame.shape[1]
                if inside and labels[near] < 0 and frame[near] == frame[start]:
                    labels[near] = len(regions)
                    region.append(near)
        regions.append(region)
    return labels, regions


def random_frame(seed):
    rng = np.random.default_rng(seed)
    scale = int(rng.integers(1, 5))
    shape = (64, 64) if seed % 3 == 0 else rng.integers(1, 40, 2)
    cells = rng.choice(rng.permutation(16)[: rng.integers(1, 5)], shape)
    return cells.repeat(scale, 0).repeat(scale, 1)[: shape[0], : shape[1]]


@pytest.mark.parametrize("seed", range(45))
def test_segments_equal_a_flood_fill(seed):
    frame = random_frame(seed)
    labels, regions = flood_fill(frame)
    found = segment(frame)
    assert np.array_equal(found.labels, labels)
    boxes, kinds = [], []
    for region in regions:
        ys, xs = zip(*region)
        height, width = max(ys) - min(ys) + 1, max(xs) - min(xs) + 1
        boxes.append((min(ys), min(xs), height, width))
        kinds.append((frame[region[0]], len(region), len(region) == height * width))
    assert list(zip(found.top, found.left, found.height, found.width)) == boxes
    assert list(zip(found.colour, found.area)) == [kind[:2] for kind in kinds]
    assert found.twins.tolist() == [kinds.count(kind) - 1 for kind in kinds]


@pytest.mark.parametrize("turns", range(4))
def test_status_bars_are_long_or_repeated_and_hug_an_edge(turns):
    frame, expected = np.zeros((64, 64), int), np.zeros((64, 64), bool)
    frame[2, 10:15], expected[2, 10:15] = 8, True
    frame[1, 20:24] = 9  # too short
    frame[2:4, 30:60] = 10  # too deep
    frame[62, 10:16:2], expected[62, 10:16:2] = 11, True
    frame[62, 30:34:2] = frame[30, 0] = 12  # the third dot is on another edge
    assert np.array_equal(status_bar_mask(segment(np.rot90(frame, turns))), np.rot90(expected, turns))


def test_features_follow_their_definitions():
    frame = np.zeros((64, 64), int)
    frame[0, :40], frame[10:18, 10:18], frame[30:33, 5:8], frame[30:33, 15:18] = 5, 9, 14, 14
    segments = segment(frame)
    rows = features(segments)
    for pixel, area, is_bar, twins in [((0, 0), 40, 1, 0), ((10, 10), 64, 0, 0), ((30, 5), 9, 0, 1)]:
        saturation = colorsys.rgb_to_hsv(*PALETTE[frame[pixel]].tolist())[1]
        medium = math.exp(-abs(math.log(1 + area) - math.log(65)) / 2.5)
        assert rows[segments.labels[pixel]] == pytest.approx(
            [saturation, medium, is_bar, math.log(1 + twins)]
        )


def test_the_state_key_ignores_masked_pixels_only():
    frame, mask = np.ones((64, 64), int), np.zeros((64, 64), bool)
    mask[0] = True
    ticked, moved = frame.copy(), frame.copy()
    ticked[0, 5] = moved[1, 5] = 3
    assert state_key(frame, mask) == state_key(ticked, mask) != state_key(moved, mask)
