"""Small simulated cases, written as files, and comparison of nested results."""

import json
import math

import numpy as np

SPECIES = {
    "Alpha una": ("Subfamily A", "Tribe A", "Alpha", True),
    "Alpha dua": ("Subfamily A", "Tribe A", "Alpha", True),
    "Beta una": ("Subfamily A", "Tribe A", "Beta", True),
    "Gamma una": ("Subfamily A", "Tribe B", "Gamma", True),
    "Delta una": ("Subfamily B", "Tribe C", "Delta", True),
    "Alpha nova": ("Subfamily A", "Tribe A", "Alpha", False),
    "Epsilon nova": ("Subfamily A", "Tribe B", "Epsilon", False),
    "Zeta nova": ("Subfamily B", "Tribe D", "Zeta", False),
}
BANDS = ["near_genus"] * 6 + ["mid_tribe", "far_tribe"]
LISTED = {"train": [1, 2, 3, 4, 5], "iid_test": [1, 2, 3, 4, 5], "inat_test": [1, 4], "semantic_ood": [6, 7, 8]}


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
    return path


def coco(boxes, *, images=1, categories=("beetle",), size=(1000, 800)):
    """Ground truth from (image_id, category_id, bbox[, iscrowd]) rows. Ids count from 1."""
    return {
        "info": {},
        "images": [
            {"id": n, "file_name": f"{n}.jpg", "width": size[0], "height": size[1]} for n in range(1, images + 1)
        ],
        "categories": [{"id": n, "name": name} for n, name in enumerate(categories, start=1)],
        "annotations": [
            {"id": n, "image_id": i, "category_id": c, "bbox": list(b), "area": b[2] * b[3], "iscrowd": int(any(crowd))}
            for n, (i, c, b, *crowd) in enumerate(boxes, start=1)
        ],
    }


def results(boxes):
    """COCO results from (image_id, category_id, bbox, score) rows."""
    return [{"image_id": i, "category_id": c, "bbox": list(b), "score": s} for i, c, b, s in boxes]


def add(workspace, folder, truth, predictions, *, name="run", dataset="data", cap=None, **options):
    if dataset not in set(workspace.datasets()["dataset"]):
        workspace.add_dataset(dataset, write_json(folder / f"{dataset}.json", truth), max_detections=cap)
    path = write_json(folder / f"{name}-boxes.json", predictions)
    return workspace.import_predictions(dataset, path, name=name, **({"category_offset": 0} | options))


def plates(rng, images, categories, *, first=1, crowd=0.1, mean=4):
    """Rows for `coco`: specimens on a jittered grid, of mixed categories and sizes."""
    rows = []
    for image in range(first, first + images):
        for slot in rng.permutation(20)[: rng.poisson(mean)]:
            corner = np.array([slot % 5, slot // 5]) * 190 + rng.uniform(0, 40, 2)
            box = [*corner.round(1), *(rng.uniform(20, 170) * rng.uniform(0.7, 1, 2)).round(1)]
            rows.append((image, int(rng.choice(categories)), [float(v) for v in box], rng.random() < crowd))
    return rows


def detect(rng, truth, images, categories, *, recall=0.85, right=0.7, clutter=1.0, spread=0.05):
    """Rows for `results`, with duplicates, wrong names, clutter and tied scores."""

    def jitter(box, amount):
        moved = np.array(box) + np.tile(box[2:], 2) * rng.normal(0, amount, 4)
        return [float(v) for v in moved.clip(min=[0, 0, 2, 2]).round(1)]

    def score(a, b):
        return round(max(float(rng.beta(a, b)), 0.01), 2)

    rows = []
    for image, category, box, *_ in truth:
        if rng.random() < recall:
            named = category if category in categories and rng.random() < right else int(rng.choice(categories))
            rows.append((image, named, jitter(box, spread), score(5, 2)))
            rows += [
                (image, int(rng.choice(categories)), jitter(box, 0.2), score(1, 5)) for _ in range(rng.poisson(0.5))
            ]
    for image in images:
        for _ in range(rng.poisson(clutter)):
            box = [float(v) for v in [*rng.uniform(0, 700, 2).round(), *rng.uniform(15, 90, 2).round()]]
            rows.append((image, int(rng.choice(categories)), box, score(2, 3)))
    return rows


def benchmark_case(folder, seed=0, images=14):
    """The beetle benchmark's layout with images of mixed bands, two detectors' boxes and a classifier's records."""
    rng, names, records = np.random.default_rng(seed), list(SPECIES), []
    root = folder / "benchmark"
    root.mkdir(parents=True)
    lines = ["scientificName,subfamily,tribe,genus,benchmark_role,distance_band_vs_trainable"]
    for (name, (*lineage, trained)), band in zip(SPECIES.items(), BANDS, strict=True):
        lines.append(",".join([name, *lineage, "trainable" if trained else "semantic_ood", band]))
    (root / "species_taxonomy.csv").write_text("\n".join(lines) + "\n")
    for n, (split, listed) in enumerate(LISTED.items()):
        ids = range(n * images + 1, (n + 1) * images + 1)
        rows = plates(rng, images, listed, first=ids[0])
        truth = coco(rows, images=ids[-1], categories=names)
        truth["images"] = truth["images"][-images:]
        truth["categories"] = [c for c in truth["categories"] if c["id"] in listed]
        for annotation in truth["annotations"]:
            annotation["id"] += 10_000 * n
        write_json(root / "detection/annotations_coco" / f"{split}.json", truth)
        if split == "train":
            continue
        for model, categories in (("species", LISTED["train"]), ("agnostic", [1])):
            write_json(folder / model / f"{split}_predictions.json", results(detect(rng, rows, ids, categories)))
        for annotation in truth["annotations"]:
            records.append(_record(rng, split, annotation, names))
    (folder / "records.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder


def _record(rng, split, annotation, names):
    true = annotation["category_id"] - 1
    named = true if true < 5 and rng.random() < 0.7 else int(rng.integers(5))
    scores = rng.beta(2, 1.5 if true < 5 else 3, 4).round(2)
    record = {"split": split, "annotation_id": annotation["id"], "depth": int(np.cumprod(scores >= 0.2).sum())}
    taxa = [*SPECIES[names[named]][:3], names[named]]
    for rank, taxon, score in zip(("subfamily", "tribe", "genus", "species"), taxa, scores, strict=True):
        record[rank] = {"taxon": taxon, "prob": round(float(rng.beta(4, 1)), 3), "score": float(score)}
    return record | {"embedding": (np.eye(8)[true] + rng.normal(0, 0.1, 8)).round(4).tolist()}


def add_benchmark(workspace, folder, dataset="bench"):
    workspace.add_dataset(dataset, folder / "benchmark")
    for name, path in (("species", "species"), ("agnostic", "agnostic"), ("classifier", "records.jsonl")):
        workspace.import_predictions(dataset, folder / path, name=name)
    return workspace


def differences(ours, theirs, path="", tolerance=1e-6):
    """Where two nested results differ. The wording of `warnings` is free, but not their number."""
    if isinstance(theirs, dict) and isinstance(ours, dict):
        found = [f"{path}: keys {sorted(ours.keys() ^ theirs.keys())}"] if ours.keys() != theirs.keys() else []
        shared = [key for key in theirs if key in ours]
        return found + [
            line for key in shared for line in differences(ours[key], theirs[key], f"{path}/{key}", tolerance)
        ]
    if isinstance(theirs, list) and isinstance(ours, list) and len(ours) == len(theirs):
        pairs = () if path.endswith("warnings") else zip(ours, theirs, strict=True)
        return [line for n, pair in enumerate(pairs) for line in differences(*pair, f"{path}/{n}", tolerance)]
    numbers = isinstance(ours, int | float) and isinstance(theirs, int | float)
    same = math.isclose(ours, theirs, rel_tol=0, abs_tol=tolerance) if numbers else ours == theirs
    return [] if same else [f"{path}: ours {ours}, theirs {theirs}"]
