"""Runs the 2-chain node for the vectors: a fake host, and the JSON of docs/vectors-two-chain.md."""
