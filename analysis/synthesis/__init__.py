"""Spectrum synthesis with SME, and the building of the shipped models from it."""
