"""Runs the node for the vectors: a virtual clock, a fake world, and the JSON of docs/vectors.md."""
