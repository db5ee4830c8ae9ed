"""Accuracy and speed, measured through the commands. Run as `python -m benchmarks.NAME`."""
