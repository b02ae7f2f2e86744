"""YOLO-World: an Ultralytics detector whose classes are the CLIP embeddings of its prompts."""

from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from platformdirs import user_cache_path

from core.errors import ModelError
from core.models.base import DetectorSpec
from core.models.hf import load_pretrained
from core.models.runtime import model_errors
from core.models.weights import fetch_pretrained, local_folder, sha256, weight_files

# The encoder that the model was trained with. Ultralytics would install another package from GitHub to run it.
TEXT_ENCODER = "openai/clip-vit-base-patch32"


def fetch_checkpoint(url: str, weights: str | None) -> Path:
    """The checkpoint in the `weights` folder, or else in the user's cache, to which it is downloaded once."""
    import torch

    name = urlsplit(url).path.rpartition("/")[2]
    file = (Path(weights).expanduser() if weights else user_cache_path("taxonlens") / "weights") / name
    if not file.is_file():
        if weights:
            raise ModelError(f"{file} does not exist. Download it from {url}, or leave --weights out.")
        with model_errors(f"{url} could not be fetched", "Download it elsewhere and give its folder with --weights."):
            file.parent.mkdir(parents=True, exist_ok=True)
            torch.hub.download_url_to_file(url, str(file))
    return file


def set_prompts(network: Any, spec: DetectorSpec) -> str:
    """Make the prompts the classes of a `WorldModel`. Returns the SHA-256 of the text encoder's weights."""
    import torch

    prompts = list(spec.prompts or ())
    beside = None
    with suppress(ModelError):  # the checkpoint is not on the Hub, so the weights folder may be for it alone
        beside = local_folder(TEXT_ENCODER, ["config.json"], spec.weights)
    folder = fetch_pretrained(str(beside or TEXT_ENCODER))
    encoder, tokenizer = load_pretrained(folder, "CLIPModel", "AutoTokenizer", "cpu")
    limit = encoder.config.text_config.max_position_embeddings
    with torch.no_grad():
        tokens = tokenizer(prompts, padding=True, truncation=True, max_length=limit, return_tensors="pt")
        embeddings = encoder.text_projection(encoder.text_model(**tokens).pooler_output)
    network.txt_feats = torch.nn.functional.normalize(embeddings, dim=-1)[None]
    network.model[-1].nc = len(prompts)
    network.names = dict(enumerate(prompts))
    return sha256(*weight_files(folder))
