"""Input past the limits is refused before it can exhaust a process whose memory is capped."""

import json
import struct
import subprocess
import sys
import zlib

import pytest

from core.limits import MAX_BOXES_PER_IMAGE, MAX_FILE_BYTES
from tests.formats.files import coco, results, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory with RLIMIT_DATA and /proc")

CAPPED = """
import json, re, resource, sys
from pathlib import Path
import duckdb, yaml
from core.errors import TaxonlensError
from core.formats import read_predictions, read_truth
from core.images import decode

folder = Path(sys.argv[1])
truth = read_truth(folder / "truth.json")
read_predictions(folder / "fine.json", truth)
used = int(re.search(r"VmData:\\s+(\\d+)", Path("/proc/self/status").read_text())[1]) * 1024
resource.setrlimit(resource.RLIMIT_DATA, (used + 500 * 2**20,) * 2)
readers = {"truth": read_truth, "found": lambda path: read_predictions(path, truth), "image": decode}
messages = {}
for path in (folder / "cases").iterdir():
    try:
        readers[path.name[:5]](path)
    except TaxonlensError as error:
        messages[path.name] = str(error)
print(json.dumps(messages))
"""


def _png(side):
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0),
        b"IDAT" + zlib.compress(b"\0" * 99),
        b"IEND",
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


def _cases():
    deep = "[" * 500_000 + "]" * 500_000
    aliases = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
    entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
    crowded = MAX_BOXES_PER_IMAGE + 1
    return {
        "truth-huge.json": ("{", "over the limit"),
        "found-huge.json": ("[", "over the limit"),
        "truth-unaffordable.json": ('{"images": [' + " " * 70_000, "memory"),
        "truth-deep.json": ('{"images": ' + deep + "}", "levels deep"),
        "found-deep.json": (deep, "levels deep"),
        "found-deep-later.json": (json.dumps(results() * 100)[:-1] + ', {"image_id": ' + deep + "}]", "levels deep"),
        "truth-deep.yaml": ("names: " + deep, " nest"),
        "truth-deep.xml": ("<a>" * 500_000 + "</a>" * 500_000, "levels deep"),
        "truth-aliases.yaml": (f"a0: &a0 [x]\n{aliases}names: *a11\n", "aliases"),
        "truth-entities.xml": (f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><annotation>&e11;</annotation>', "entities"),
        "truth-external.xml": ('<!DOCTYPE a [<!ENTITY e SYSTEM "../truth.json">]><a>&e;</a>', "entities"),
        "truth-crowded.json": (coco([(1, 1, [1, 1, 9, 9])] * crowded), "100,001 boxes on the image"),
        "found-crowded.json": (results()[:1] * crowded, "100,001 boxes on the image"),
        "image-large.png": (_png(23_000), "pixels"),
        "image-vast.png": (_png(2_000_000), "pixels"),
    }


def test_input_past_the_limits_is_refused_under_a_memory_cap(folder):
    cases = _cases()
    write(folder / "truth.json", coco())
    write(folder / "fine.json", results())
    for name, (content, _) in cases.items():
        with write(folder / "cases" / name, content).open("ab") as file:
            if "huge" in name or "unaffordable" in name:
                file.truncate(MAX_FILE_BYTES + ("huge" in name))  # sparse, so it takes no space
    done = subprocess.run([sys.executable, "-c", CAPPED, folder], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    messages = json.loads(done.stdout)
    assert {name: messages.get(name) for name, (_, cause) in cases.items() if cause not in messages.get(name, "")} == {}
