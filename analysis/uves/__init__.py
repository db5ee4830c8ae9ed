"""Stellar parameters from high-resolution spectra (LUMBA; Gavel et al. 2019)."""
