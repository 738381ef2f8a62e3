"""Turns what users hold into the samples of an append."""
