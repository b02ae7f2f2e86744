"""Which photos are copies of one another, and which are only frames of one fixed camera."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from threadpoolctl import threadpool_limits

from core.analysis.check.glancing import are_other_frames, glance_at
from core.analysis.check.hashing import HASH_SHAPE, look_alikes, turned
from core.analysis.check.likeness import Difference, difference
from core.analysis.check.thumbnails import Photo
from core.arrays import Array

Pair = tuple[int, int]
_LEAST_DETAIL_SHARED = 0.85
# So many look-alikes of one size and framing come from a fixed camera, whatever else is known of them.
_MANY_FRAMES = 6
# What two frames alone have in common must stand out this many times more than what parts them.
_STANDS_OUT = 2.5


@dataclass(frozen=True)
class Known:
    """What the labels say of each image. Places, sequences and times are numbered, with -1 for none."""

    place: Array
    sequence: Array
    time: Array
    empty: Array
    training: Array

    def taken_apart(self, first: int, second: int) -> bool:
        """Whether they are two exposures of one camera."""
        times = self.time[[first, second]]
        if self.place[first] != self.place[second]:
            return False
        return bool(times[0] != times[1] if times.min() >= 0 else self.sequence[first] == self.sequence[second] >= 0)


class _Judge:
    """Takes look-alikes a pair at a time, and then says which are copies."""

    def __init__(self, photos: Mapping[int, Photo], pixels: Callable[[int], Array], known: Known) -> None:
        self._photos, self._pixels, self._known = photos, lru_cache(2048)(pixels), known
        self._glance = lru_cache(2048)(lambda image: glance_at(self._pixels(image)))
        # The pairs that differ nowhere, with their greatest difference.
        self._alike: dict[Pair, float] = {}
        # Each photo's differences from the look-alikes that are framed just as it is.
        self._frames: defaultdict[int, dict[int, Array]] = defaultdict(dict)
        # Look-alikes known to be other exposures, which need comparing only where a copy is in question.
        self._exposures: defaultdict[int, list[int]] = defaultdict(list)
        self._fixed: set[int] = set()

    def _compared(self, first: int, second: int, turn: int = 0, *, align: bool = True) -> Difference | None:
        least = min(min(self._photos[own][:2]) for own in (first, second))
        found = difference(turned(self._pixels(first), turn), self._pixels(second), least, align=align)
        return found if found and found.detail_shared >= _LEAST_DETAIL_SHARED / (1 if found.moved else 2) else None

    def take(self, first: int, second: int, turn: int) -> None:
        one, other = self._photos[first], self._photos[second]
        is_upright = not turn and one[:2] == other[:2]
        clocks_differ = one.taken and other.taken and one.taken != other.taken
        if is_upright and (
            clocks_differ
            or self._known.taken_apart(first, second)
            or are_other_frames(self._glance(first), self._glance(second))
        ):
            self._exposures[first].append(second)
            self._exposures[second].append(first)
        elif found := self._compared(first, second, turn):
            if is_alike := found.worst <= 1 and found.detail_shared >= _LEAST_DETAIL_SHARED:
                self._alike[first, second] = float(found.patches.max())
            if is_upright:
                self._note_frames(first, second, found, not is_alike or self._known.empty[[first, second]].all())

    def _note_frames(self, first: int, second: int, found: Difference | None, are_fixed: object) -> None:
        if found and not found.moved:
            self._frames[first][second] = self._frames[second][first] = found.patches.astype(np.half)
            self._fixed.update((first, second) if are_fixed else ())

    def _stands_out(self, image: int, twin: int, apart: float) -> bool:
        """Whether the two share something, such as an animal in one pose, that no other frame of the camera has."""
        for other in self._exposures.pop(image, [])[: 2 * _MANY_FRAMES]:
            self._note_frames(image, other, self._compared(image, other, align=False), True)
        frames = self._frames.get(image, {})
        if len(frames) < _MANY_FRAMES and self._fixed.isdisjoint([image, *frames]):
            return True
        others = [patches for other, patches in frames.items() if other != twin]
        return bool(others) and float(np.min(others, axis=0).max()) > _STANDS_OUT * apart

    def copies(self) -> list[Pair]:
        return [
            (first, second)
            for (first, second), apart in self._alike.items()
            if self._stands_out(first, second, apart) and self._stands_out(second, first, apart)
        ]


def find_twins(
    photos: Mapping[int, Photo], pixels: Callable[[int], Array], known: Known, progress: Callable[[float], object]
) -> list[Pair]:
    """Photos with the very same pixels are each paired with one of them, a training photo if there is one."""
    firsts: dict[bytes, int] = {}
    for image in sorted(photos, key=lambda own: not known.training[own]):
        firsts.setdefault(photos[image].digest, image)
    same = [(firsts[photo.digest], image) for image, photo in photos.items() if firsts[photo.digest] != image]
    ids = sorted(firsts.values())
    hashes = np.frombuffer(b"".join(photos[image].hash for image in ids), np.float32).reshape(-1, *HASH_SHAPE)
    judge, pairs = _Judge(photos, pixels, known), look_alikes(hashes)
    # The matrices are so small that threads would spend their time waiting for each other, above all on a busy machine.
    with threadpool_limits(1, "blas"):
        for done, (first, second, turn) in enumerate(pairs):
            judge.take(ids[first], ids[second], turn)
            if done % 100 == 0:
                progress(done / len(pairs))
        return [*same, *judge.copies()]
