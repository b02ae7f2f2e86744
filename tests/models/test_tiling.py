"""Tiles cover the image, and a specimen comes out as one box wherever their edges fall."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from PIL import Image

from core.boxes import Detections, intersections
from core.models.base import DetectorSpec
from core.models.loading import load_detector
from core.models.stitching import stitched
from core.models.tiling import windows

SIZE = (700, 500)


def seen_by_tiles(specimens, tiles):
    """What a perfect detector reports in each tile: the part of each specimen inside it, labelled by its index."""
    specimens, parts = np.array(specimens, dtype=float), []
    for tile in tiles:
        inside = np.flatnonzero(intersections(tile[None], specimens)[0])
        pieces = specimens[inside].clip(tile[[0, 1, 0, 1]], tile[[2, 3, 2, 3]])
        parts.append(Detections(pieces, np.full(len(inside), 0.9), inside))
    return parts


@given(st.integers(1, 900), st.integers(1, 900), st.integers(32, 400), st.floats(0, 0.6))
def test_tiles_are_of_one_size_and_cover_the_image(width, height, tile, overlap):
    tiles = windows((width, height), tile, overlap)
    covered = np.zeros((height, width), dtype=bool)
    for x1, y1, x2, y2 in tiles:
        covered[y1:y2, x1:x2] = True
    assert covered.all()
    assert (tiles[:, 2:] - tiles[:, :2] == (min(tile, width), min(tile, height))).all()
    assert (tiles[:, 2:] <= (width, height)).all()
    assert len(np.unique(tiles, axis=0)) == len(tiles)


@st.composite
def boxes(draw, largest=700):
    x, y = draw(st.integers(0, SIZE[0] - 8)), draw(st.integers(0, SIZE[1] - 8))
    return x, y, min(x + draw(st.integers(8, largest)), SIZE[0]), min(y + draw(st.integers(8, largest)), SIZE[1])


@given(st.one_of(boxes(30), boxes()), st.sampled_from([64, 128, 200, 600]), st.sampled_from([0, 0.1, 0.2, 0.5]))
def test_a_specimen_of_any_size_comes_out_as_its_one_box(specimen, tile, overlap):
    tiles = windows(SIZE, tile, overlap)
    found = stitched(seen_by_tiles([specimen], tiles), tiles, SIZE)
    np.testing.assert_allclose(found.xyxy, [specimen])
    np.testing.assert_allclose(found.scores, [0.9])


@given(st.lists(boxes(150), min_size=2, max_size=6), st.sampled_from([100, 200]))
def test_separate_specimens_stay_separate(specimens, tile):
    assume(np.count_nonzero(intersections(np.array(specimens), np.array(specimens))) == len(specimens))
    tiles = windows(SIZE, tile, 0.2)
    found = stitched(seen_by_tiles(specimens, tiles), tiles, SIZE)
    np.testing.assert_allclose(found.xyxy[np.argsort(found.labels)], specimens)


TWO_TILES = windows((180, 100), 100, 0.2)


def stitch_two(left, right):
    parts = [Detections([row[:4] for row in rows], *np.array(rows)[:, 4:].T) for rows in (left, right)]
    found = stitched(parts, TWO_TILES, (180, 100))
    return np.column_stack([found.xyxy, found.scores.round(6), found.labels]).tolist()


def test_tiles_that_name_a_specimen_differently_give_one_box():
    assert stitch_two([(84, 10, 95, 30, 0.6, 0)], [(85, 10, 95, 30, 0.8, 1)]) == [[85, 10, 95, 30, 0.8, 1]]


def test_a_piece_does_not_lend_its_score_to_the_whole():
    assert stitch_two([(90, 10, 100, 30, 0.9, 0)], [(90, 10, 120, 30, 0.4, 0)]) == [[90, 10, 120, 30, 0.4, 0]]


def test_a_piece_that_stops_short_of_the_edge_is_joined():
    assert stitch_two([(40, 10, 97, 30, 0.9, 0)], [(83, 10, 150, 30, 0.8, 0)]) == [[40, 10, 150, 30, 0.9, 0]]


def test_a_faint_box_does_not_swallow_the_pieces_of_a_large_specimen():
    left, right = [(40, 10, 100, 30, 0.9, 0)], [(80, 10, 150, 30, 0.8, 0), (82, 10, 98, 30, 0.01, 0)]
    assert stitch_two(left, right) == [[40, 10, 150, 30, 0.9, 0], [82, 10, 98, 30, 0.01, 0]]


@pytest.mark.parametrize("path", ["fast", "reference"])
def test_a_tiled_detector_finds_small_and_large_specimens_once(path):
    specimens = [(10, 10, 30, 30), (150, 150, 210, 190), (300, 250, 690, 480)]
    image = Image.new("RGB", SIZE, "white")
    for specimen in specimens:
        image.paste("black", specimen)

    def dark_patches(tile):
        from scipy import ndimage

        slices = ndimage.find_objects(ndimage.label(np.asarray(tile)[..., 0] < 128)[0])
        return [(x.start, y.start, x.stop, y.stop) for y, x in slices], [0.9] * len(slices)

    found = load_detector(DetectorSpec(dark_patches, tile=200, path=path)).detect_image(image)
    assert sorted(map(tuple, found.xyxy.tolist())) == specimens
