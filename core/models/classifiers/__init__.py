"""Hierarchical classifiers of specimen crops: the published ones, fitted ones and a user's own."""
