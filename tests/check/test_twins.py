"""Copies are found, and different photos are not called copies."""

import numpy as np
import pytest
from PIL import Image
from scipy.fft import dctn
from threadpoolctl import threadpool_info, threadpool_limits

from core.analysis.check import hashing, twins
from core.images import decode
from tests.check.drawing import ALTERATIONS, add, frame, pairs, scene


@pytest.mark.parametrize(("folder", "step"), [("voc-100", 5), ("sticky-traps", 6)])
def test_planted_copies_among_real_photos_are_found_and_nothing_else(test_data, workspace, tmp_path, folder, step):
    files = sorted((test_data / folder).rglob("*.jpg"))
    photos, planted = {f"train/{own.name}": (own, "a") for own in files}, set()
    for n, file in enumerate(files[::step]):
        how, alter = list(ALTERATIONS.items())[n % len(ALTERATIONS)]
        photos[f"test/{how}{n}.jpg"] = (alter(decode(file, longest=1000)), "a")
        planted.add(frozenset({file.name, f"{how}{n}.jpg"}))
    found = add(workspace, tmp_path / "data", photos).check()
    assert pairs(found) == planted
    assert len(found.leaked) == len(planted)


@pytest.mark.parametrize("seed", range(3))
def test_any_two_alterations_leave_a_copy_and_scenes_stay_apart(workspace, tmp_path, seed):
    rng, photos = np.random.default_rng(seed), {}
    for n in range(12):
        copy = original = scene(100 * seed + n)
        for how in rng.choice([own for own in ALTERATIONS if own != "trimmed"], 2, replace=False):
            copy = ALTERATIONS[how](copy)
        photos |= {f"train/{n}.jpg": (original, "a"), f"test/copy{n}.jpg": (copy, "a")}
    found = add(workspace, tmp_path / "data", photos).check()
    assert pairs(found) == {frozenset({f"{n}.jpg", f"copy{n}.jpg"}) for n in range(12)}


def test_frames_of_a_fixed_camera_are_no_copies_but_their_copies_are(workspace, tmp_path):
    photos = {}
    for camera, animals in enumerate([[0] * 8 + [16, 30, 60, 120] * 2, [0, 0], [20, 40, 40], [0, 0, 0, 50]]):
        for n, animal in enumerate(animals):
            image = frame(scene(camera), 50 * camera + n, animal)
            photos[f"{('train', 'test')[n % 2]}/{camera}-{n}.jpg"] = (image, "fox" if animal else None)
    copied = {"flipped": "0-10.jpg", "noised": "0-14.jpg", "resized": "2-2.jpg"}
    photos |= {f"test/{how}.jpg": (ALTERATIONS[how](photos[f"train/{own}"][0]), "fox") for how, own in copied.items()}
    photos["test/same.jpg"] = photos["train/0-0.jpg"]
    found = add(workspace, tmp_path / "data", photos).check()
    assert pairs(found) == {frozenset({f"{how}.jpg", own}) for how, own in (copied | {"same": "0-0.jpg"}).items()}


@pytest.mark.parametrize("column", ["seq_id", "datetime"])
def test_a_burst_of_a_still_animal_is_told_by_its_metadata(workspace, tmp_path, column):
    values = {"seq_id": ["s", "s"], "datetime": ["2024-03-01 06:30:00", "2024-03-01 06:30:01"]}[column]
    photos = {f"test/{n}.jpg": (frame(scene(0), n), "owl", {column: own}) for n, own in enumerate(values)}
    assert add(workspace, tmp_path / "data", photos).check().twins.empty


def test_photos_are_compared_on_one_thread_and_the_callers_threads_return(workspace, tmp_path, monkeypatch):
    def threads():
        return {own["num_threads"] for own in threadpool_info() if own["user_api"] == "blas"}

    seen, difference = set(), twins.difference
    monkeypatch.setattr(twins, "difference", lambda *own, **more: seen.update(threads()) or difference(*own, **more))
    photos = {"train/a.jpg": (scene(0), "a"), "test/b.jpg": (ALTERATIONS["flipped"](scene(0)), "a")}
    with threadpool_limits(2, "blas"):
        before = threads()
        assert len(add(workspace, tmp_path / "data", photos).check().twins) == 1
        assert seen <= {1} and threads() == before


def test_the_hash_is_the_cosine_transform_and_turns_as_the_photo_does():
    pixels = np.asarray(scene(1).convert("L").resize((hashing.SIDE,) * 2, Image.Resampling.BOX))
    expected = dctn(pixels.astype(float), norm="ortho")[:8, :8] * np.hypot(*np.indices((8, 8))) ** 0.7
    assert hashing.hash_of(pixels)[0] == pytest.approx(expected / np.linalg.norm(expected), abs=1e-4)
    for turn in range(hashing.TURNS):
        hashes = np.stack([hashing.hash_of(own) for own in (pixels, hashing.turned(pixels, turn))])
        ((first, second, found),) = hashing.look_alikes(hashes)
        both = (pixels, hashing.turned(pixels, turn))
        assert np.array_equal(hashing.turned(both[first], found), both[second])


def test_the_index_finds_near_hashes_among_thousands():
    rng = np.random.default_rng(0)
    hashes = rng.normal(size=(3000, *hashing.HASH_SHAPE)).astype(np.float32)
    hashes[:200] = hashes[200:400] + 0.3 * rng.normal(size=hashes[:200].shape)
    hashes /= np.linalg.norm(hashes, axis=(2, 3), keepdims=True)
    assert {frozenset(own[:2]) for own in hashing.look_alikes(hashes)} == {frozenset({n, n + 200}) for n in range(200)}
