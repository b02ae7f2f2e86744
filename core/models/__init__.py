"""Models: one module a family. Importing any of them imports no neural-network library; loading a model does."""
