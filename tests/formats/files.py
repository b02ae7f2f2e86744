"""One small drawn-up dataset, and writers for it in each format."""

import json

import pytest
from PIL import Image

from core.errors import TaxonlensError

WIDTH, HEIGHT = 400, 200
NAMES = ["Ips typographus", "Ips sexdentatus", "Xyleborus affinis"]
FILES = {image: f"plate_{image}.jpg" for image in range(1, 6)}
# image id, category id, box. The fifth image is empty.
BOXES = [
    (image, (image + n) % 3 + 1, [40.0 + 110 * n + 5 * image, 100.0 + 10 * n, 50.0, 40.0 + image])
    for image in range(1, 5)
    for n in range(3)
]
SCORES = [0.95 - 0.05 * n for n in range(len(BOXES))]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def photo(path, size=(WIDTH, HEIGHT), orientation=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    if orientation:
        exif[0x0112] = orientation
    Image.new("RGB", size).save(path, exif=exif)
    return path


def photos(folder):
    for name in FILES.values():
        photo(folder / name)
    return folder


def coco(boxes=BOXES, files=FILES, names=NAMES):
    return {
        "images": [{"id": key, "file_name": name, "width": WIDTH, "height": HEIGHT} for key, name in files.items()],
        "annotations": [
            {"id": n, "image_id": image, "category_id": category, "bbox": list(box)}
            for n, (image, category, box) in enumerate(boxes, start=1)
        ],
        "categories": [{"id": n, "name": name} for n, name in enumerate(names, start=1)],
    }


def results(boxes=BOXES, *, image=lambda key: key, category=lambda key: key, box=list):
    return [
        {"image_id": image(key), "category_id": category(label), "bbox": box(numbers), "score": score}
        for (key, label, numbers), score in zip(boxes, SCORES, strict=False)
    ]


def corners(box):
    return [box[0], box[1], box[0] + box[2], box[1] + box[3]]


def centred(box):
    return [box[0] + box[2] / 2, box[1] + box[3] / 2, box[2], box[3]]


def shares(box):
    return [box[0] / WIDTH, box[1] / HEIGHT, box[2] / WIDTH, box[3] / HEIGHT]


def yolo_files(folder, line="{label} {box}", label=lambda category: category - 1):
    texts = dict.fromkeys(FILES, "")
    for (image, category, box), score in zip(BOXES, SCORES, strict=True):
        numbers = " ".join(map(str, shares(centred(box))))
        texts[image] += line.format(label=label(category), box=numbers, score=score) + "\n"
    for image, text in texts.items():
        write(folder / f"plate_{image}.txt", text)
    return folder


def voc_text(image, difficult=()):
    objects = "".join(
        f"<object><name>{NAMES[category - 1]}</name><difficult>{int(n in difficult)}</difficult><bndbox>"
        + "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>\n".format(*corners(box))
        for n, (key, category, box) in enumerate(BOXES)
        if key == image
    )
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    return f"<annotation>\n<filename>{FILES[image]}</filename>{size}\n{objects}</annotation>\n"


def voc_files(folder, difficult=()):
    for image in FILES:
        write(folder / f"plate_{image}.xml", voc_text(image, difficult))
    return folder


def table_text(*, scores):
    rows = [["file_name", "label", "x", "y", "w", "h", "score"]]
    rows += [[FILES[i], NAMES[c - 1], *box, score] for (i, c, box), score in zip(BOXES, SCORES, strict=True)]
    rows.append([FILES[5], *[""] * 6])
    return "".join(",".join(map(str, row if scores else row[:-1])) + "\n" for row in rows)


def megadetector():
    detections = {image: [] for image in FILES}
    for (image, category, box), score in zip(BOXES, SCORES, strict=True):
        classes = [[str(category % 3), 0.1], [str(category - 1), 0.8]]
        detections[image].append({"category": "1", "conf": score, "bbox": shares(box), "classifications": classes})
    return {
        "images": [{"file": FILES[image], "detections": found} for image, found in detections.items()],
        "detection_categories": {"1": "animal", "2": "person"},
        "classification_categories": {str(n): name for n, name in enumerate(NAMES)},
    }


def record(annotation_id, **changes):
    lineage = {"tribe": "Ipini", "genus": "Ips", "species": NAMES[0]}
    answers = {rank: {"taxon": taxon, "prob": 0.75, "score": 0.5} for rank, taxon in lineage.items()}
    return {"split": "test", "annotation_id": annotation_id, "depth": 2} | answers | changes


TAXONOMY = """scientificName,authority,tribe,subtribe,genus,trained
Ips typographus,"(Linnaeus, 1758)",Ipini,,Ips,yes
Ips sexdentatus,"(Börner, 1776)",Ipini,,Ips,no
Xyleborus affinis,"Eichhoff, 1868",Xyleborini,Xyleborina,Xyleborus,no
"""
EXPECTED = [(f"plate_{image}", NAMES[category - 1], pytest.approx(box)) for image, category, box in BOXES]


def _rows(frame, category_ids, truth):
    stems = truth.images["file_name"].str.replace(r".*/|\.jpg$", "", regex=True).to_numpy()[frame["image_id"]]
    names = [truth.categories["name"][n] if n >= 0 else None for n in category_ids]
    return list(zip(stems, names, frame[["x", "y", "w", "h"]].to_numpy().tolist(), strict=True))


def specimens(truth):
    """Each specimen's image, category and box, in the form of EXPECTED."""
    return _rows(truth.specimens, truth.specimens["category_id"], truth)


def detections(predictions, truth):
    return _rows(predictions.boxes, predictions.labels["category_id"].to_numpy()[predictions.boxes["label_id"]], truth)


def said(result):
    return "\n".join(result.notes)


def refusal(function, *arguments, **options):
    with pytest.raises(TaxonlensError) as caught:
        function(*arguments, **options)
    return str(caught.value)
