"""The drawn sample: plates of invented beetles in the beetle benchmark's folder layout."""

from core.sample.dataset import draw_sample

__all__ = ["draw_sample"]
