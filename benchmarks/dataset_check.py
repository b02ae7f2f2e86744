"""The processor time of `dataset check` beside that of decoding the photos small, and of its index alone.

python -m benchmarks.dataset_check [--photos 1000] [--hashes 100000] [--dataset PATH]

Without --dataset the photos are drawn: different scenes, the frames of a few fixed cameras, and specimens of one kind.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from core import Workspace
from core.analysis.check import hashing
from core.images import IMAGE_SUFFIXES, decode

SIZE, FRAMES = (1600, 1200), 50


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def draw(folder: Path, photos: int, frames: int) -> Path:
    """So many `frames` share each background, and each has a blot somewhere on it."""
    rng = np.random.default_rng(0)
    for number in range(photos):
        if number % frames == 0:
            layers = [
                Image.fromarray(rng.integers(0, 256, (n, n, 3), np.uint8)).resize((400, 300)) for n in (6, 30, 400)
            ]
            background = Image.blend(Image.blend(layers[0], layers[1], 0.3), layers[2], 0.2).resize(SIZE)
        photo, (x, y) = background.copy(), rng.uniform(0, 1000, 2)
        ImageDraw.Draw(photo).ellipse((x, y, x + rng.uniform(100, 300), y + rng.uniform(80, 200)), fill="black")
        path = folder / "ab"[number % 2] / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        photo.save(path, quality=85)
    return folder


def draw_specimens(folder: Path, photos: int) -> Path:
    """Each lies on the same plain ground in nearly the same pose, so that every look-alike has to be aligned."""
    rng = np.random.default_rng(0)
    for number in range(photos):
        photo = Image.new("RGB", (320, 320), "linen")
        pen, middle, half = ImageDraw.Draw(photo), rng.normal(160, 6, 2), (55, 100) * rng.uniform(0.9, 1.1, 2)
        pen.ellipse((*(middle - half), *(middle + half)), fill="saddlebrown")
        for spot in middle + half * rng.uniform(-0.6, 0.6, (12, 2)):
            pen.ellipse((*(spot - 4), *(spot + 4)), fill="black")
        path = folder / "ab"[number % 2] / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        photo.save(path, quality=85)
    return folder


def whole_check(title: str, folder: Path, workspace: Workspace) -> None:
    workspace.add_dataset(title, folder)
    dataset, paths = workspace.open_dataset(title), [p for p in folder.rglob("*") if p.suffix.lower() in IMAGE_SUFFIXES]
    plain = seconds(lambda: [decode(path, longest=240).size for path in paths])
    first, second = seconds(dataset.check), seconds(dataset.check)
    print(
        f"{title}: {len(paths):,} photos, decoding {plain:.1f} s, check {first:.1f} s, again {second:.2f} s, "
        f"{len(dataset.check().twins)} pairs"
    )


def index_alone(count: int) -> None:
    """Random hashes, which no index can cluster, with one in a hundred planted as near as a cropped copy's."""
    rng, planted = np.random.default_rng(0), count // 100
    hashes = rng.normal(size=(count, *hashing.HASH_SHAPE)).astype(np.float32)
    hashes[:planted] = hashes[planted : 2 * planted] + 0.33 * rng.normal(size=hashes[:planted].shape)
    hashes /= np.linalg.norm(hashes, axis=(2, 3), keepdims=True)
    pairs: list[tuple[int, int, int]] = []
    taken = seconds(lambda: pairs.extend(hashing.look_alikes(hashes)))
    found = sum(min(own[:2]) < planted == abs(own[0] - own[1]) for own in pairs)
    print(f"index: {count:,} hashes, {taken:.1f} s, {len(pairs):,} candidates, {found} of {planted} planted pairs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=1000)
    parser.add_argument("--hashes", type=int, default=100_000)
    parser.add_argument("--dataset", type=Path, help="a folder that `dataset add` takes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(Path(scratch, "home"))
        workspace.add_dataset("warm-up", draw(Path(scratch, "warm-up"), 4, 2))
        workspace.open_dataset("warm-up").check()
        if options.dataset:
            whole_check("given", options.dataset, workspace)
        for title, frames in (("scenes", 1), ("cameras", FRAMES)) if options.photos else ():
            whole_check(title, draw(Path(scratch, title), options.photos, frames), workspace)
        if options.photos:
            whole_check("specimens", draw_specimens(Path(scratch, "specimens"), options.photos), workspace)
    if options.hashes:
        index_alone(options.hashes)


if __name__ == "__main__":
    main()
