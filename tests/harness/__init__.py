"""Drives the real binary from the outside. tests/README.md shows how the parts fit."""
