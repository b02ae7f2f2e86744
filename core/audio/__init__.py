"""BEANS-Zero: answer mapping, metrics, sources of clips and audio models."""
