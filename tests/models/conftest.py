import pytest

from core.models.catalogue import catalogue
from tests.models import tiny_checkpoints as tiny


@pytest.fixture(scope="session")
def tiny_weights(tmp_path_factory):
    """A function that builds a model's tiny checkpoint, once, and returns the weights folder that holds them all."""
    pytest.importorskip("torch")
    root = tmp_path_factory.mktemp("weights")

    def build(model):
        name = catalogue()[model].source.rpartition("/")[2] if model in catalogue() else model
        if (root / name).exists():
            return root
        if name in tiny.PRETRAINED:
            tiny.save_pretrained(root / name)
        elif "world" in name:
            tiny.save_yolo(root / name, "yolov8n-worldv2")
            build("clip-vit-base-patch32")
        elif "codino" in name:
            pytest.importorskip("ibbi")
            tiny.save_codino(root / name)
        else:
            tiny.save_published_yolo(root / name, tiny.YOLO_ARCHITECTURES[model.partition("_")[0]])
        return root

    return build
