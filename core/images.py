"""The one image decoder, so that models, scoring and the viewer all see the same frame."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from core.errors import InputError
from core.limits import MAX_PIXELS

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"})
Size = tuple[int, int]

# Pillow's own guard stops at 179 megapixels, below a real scan; `_opened` applies ours in its place.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


class ImageError(InputError):
    """An image is absent, damaged or too large."""


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = f"{path} has more than {MAX_PIXELS:,} pixels. Cut it into smaller images."
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise ImageError(too_large)
            yield image
    except FileNotFoundError as error:
        raise ImageError(f"{path} does not exist. Restore it, or point the dataset at its images.") from error
    except Image.DecompressionBombError as error:
        raise ImageError(too_large) from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise ImageError(f"{path} cannot be decoded ({error}). Replace it with a whole copy.") from error


def _swaps_axes(image: Image.Image) -> bool:
    # Pillow turns a TIFF itself, and already reports the turned size.
    return image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)


def image_sizes(path: Path) -> tuple[Size, Size]:
    """The EXIF-rotated size and the stored size, from the header alone."""
    with _opened(path) as image:
        return ((image.height, image.width) if _swaps_axes(image) else image.size), image.size


def decode(path: Path, size: Size | None = None, *, longest: int | None = None) -> Image.Image:
    """Decode to 8-bit RGB in the EXIF-rotated frame.

    `size` is the size that the annotations give. Where only the unrotated image has it, that frame is meant.
    `longest` lets a JPEG be decoded at 1/2, 1/4 or 1/8 scale, as long as its longer side stays that long.
    """
    with _opened(path) as image:
        unrotated = _swaps_axes(image) and size == image.size and image.width != image.height
        if longest is not None and longest < max(image.size):
            ratio = longest / max(image.size)
            image.draft("RGB", (math.ceil(image.width * ratio), math.ceil(image.height * ratio)))
        image.load()
        if not unrotated:
            ImageOps.exif_transpose(image, in_place=True)
        return _to_rgb(image)


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":
        # Stretched between the darkest and the brightest value, as the beetle benchmark does.
        values = np.nan_to_num(np.asarray(image, dtype=np.float32))
        low, high = float(values.min()), float(values.max())
        scaled = 255 * (values - low) / (high - low) if high > low else values.clip(0, 65535) / 257
        image = Image.fromarray(scaled.astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def crop(image: Image.Image, xyxy: Sequence[float], margin: float = 0.05) -> Image.Image:
    """The box grown by `margin` of its size on each side, cut at the image's edges. At least one pixel."""
    x1, y1, x2, y2 = xyxy
    dx, dy = margin * (x2 - x1), margin * (y2 - y1)
    left = min(max(round(x1 - dx), 0), image.width - 1)
    top = min(max(round(y1 - dy), 0), image.height - 1)
    right = min(max(round(x2 + dx), left + 1), image.width)
    bottom = min(max(round(y2 + dy), top + 1), image.height)
    return image.crop((left, top, right, bottom))
