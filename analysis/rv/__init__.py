"""Velocities and parameters from low-resolution spectra."""
