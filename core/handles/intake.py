"""Adding data on a page: what was chosen, and what lies near it. `preview` then reads it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from core.errors import InputError
from core.formats import BOX_FORMATS, glancing, looking_around
from core.formats.account import TITLES
from core.formats.doubts import Doubt
from core.formats.geometry import describe as describe_boxes
from core.formats.glancing import ANSWERS, LABELS, PREDICTIONS, UNLABELLED, Glance
from core.formats.imagefiles import is_folder, is_image, is_sound
from core.formats.looking_around import Listing, is_too_wide, listing, places
from core.formats.pasted import pasted_path
from core.formats.sniffing import reading
from core.handles.previews import Preview, preview
from core.handles.workspace import Workspace
from core.operations import previewing
from core.operations.importing import OF_ITEMS
from core.operations.previewing import OF_STORING
from core.operations.uploads import Upload, on_disk

__all__ = [
    "ANSWERS", "BOX_FORMATS", "LABELS", "OF_ITEMS", "OF_STORING", "PREDICTIONS", "UNLABELLED", "Chosen", "Doubt",
    "Listing", "Preview", "Upload", "describe_boxes", "is_too_wide", "listing", "pasted_path", "places",
    "predictions_near", "preview", "taxa_of",
]  # fmt: skip

_MODELS = (".pt", ".pth", ".onnx", ".safetensors", ".ckpt", ".tflite", ".h5")
_ARCHIVES = (".zip", ".7z", ".rar", ".tar", ".tgz", ".tar.gz")


@dataclass(frozen=True)
class Chosen:
    """A file, folder or upload, with what a quick look tells of it. `things` are the labels and predictions in it."""

    source: Path | Upload
    glance: Glance
    things: tuple[Glance, ...] = ()

    @classmethod
    def of(cls, source: Path | Upload) -> "Chosen":
        """One photo or recording stands for its folder."""
        if source.name.lower().endswith(_MODELS):
            raise InputError(f"{source.name} is a model, and not its output. Add your data, then go to Run a model.")
        if source.name.lower().endswith(_ARCHIVES) and not (isinstance(source, Path) and is_folder(source)):
            raise InputError(f"{source.name} is an archive. Unpack it, and choose the folder or the file that it held.")
        media = is_image(source.name) or is_sound(source.name)
        if isinstance(source, Upload):
            if media:
                raise InputError("Photos and recordings are not uploaded. They are read from the folder they lie in.")
            with on_disk({"path": source}) as given:
                return cls(source, glancing.at_file(given.options["path"]))
        if not (media or is_folder(source)):
            return cls(source, glancing.at_file(source))
        folder = source if is_folder(source) else source.parent
        if is_too_wide(folder):
            raise InputError(f"{folder} holds much besides one study. Open the folder that has the data, and use that.")
        with reading(folder):
            things = looking_around.things_in(folder)
            return cls(folder, looking_around.at_folder(folder, things), tuple(things))

    def role(self, *, output_wanted: bool = False) -> str:
        """What it is taken for. A study's folder may hold both its labels and a model's output."""
        if output_wanted and any(thing.role == PREDICTIONS for thing in self.things):
            return PREDICTIONS
        return self.glance.role or (ANSWERS if self.source.name.lower().endswith(".jsonl") else LABELS)

    @property
    def roles(self) -> list[str]:
        """What it could be taken for."""
        seen = {own.role for own in (self.glance, *self.things)}
        of_clips = ANSWERS in seen or (None in seen and not self.is_folder)
        return [LABELS, UNLABELLED, PREDICTIONS, *[ANSWERS] * of_clips]

    @property
    def is_folder(self) -> bool:
        return isinstance(self.source, Path) and is_folder(self.source)

    @cached_property
    def sorted_into(self) -> list[str]:
        """For photos in folders, the folders' names, which may be taxa or places."""
        unclear = isinstance(self.source, Path) and self.glance.title == TITLES["class-folders"]
        return looking_around.sorted_into(self.glance.path) if unclear else []

    def read_for(self, role: str) -> Path | Upload:
        """What is read in that role: of a folder, it may be one file."""
        if isinstance(self.source, Upload) or not self.things:
            return self.source
        return looking_around.narrowed(self.source, self.things, role)

    @property
    def _output(self) -> Glance:
        own = [thing for thing in self.things if thing.role == PREDICTIONS]
        return own[0] if own and self.glance.role != PREDICTIONS else self.glance

    def dataset(self, workspace: Workspace, preferred: str | None = None) -> str | None:
        """The dataset that it is for, if it holds predictions. None where no dataset has what it names."""
        return previewing.dataset_for(workspace._store, self._output, preferred)

    @cached_property
    def nearby_labels(self) -> list[Path]:
        """For the photos or recordings that its predictions name."""
        return looking_around.labels_near(self._output) if isinstance(self.source, Path) else []

    @cached_property
    def nearby_media(self) -> list[Path]:
        stems = self.glance.stems
        return looking_around.media_near(self.source, stems) if isinstance(self.source, Path) and stems else []

    @cached_property
    def nearby_class_lists(self) -> list[Path]:
        return looking_around.class_lists_near(self.source) if isinstance(self.source, Path) else []


def predictions_near(workspace: Workspace, dataset: str) -> list[Path]:
    """Files near those of a dataset that name its photos or recordings."""
    stored = workspace._store.dataset(dataset)
    if not (source := stored.meta.get("source")):
        return []
    labels = Glance(workspace.folder / source, stems=previewing.stems_of(stored), of_sound="seconds" in stored.meta)
    return looking_around.predictions_near(labels, stored.truth.splits)


def taxa_of(workspace: Workspace, dataset: str) -> list[str]:
    return sorted(workspace._store.dataset(dataset).truth.categories["name"], key=str.casefold)
