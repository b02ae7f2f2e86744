"""Taxonlens: run or import a species-recognition model, score it and store every outcome."""
