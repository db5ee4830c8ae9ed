"""Gaia sources: from the archive or from files, cached in the database, linked to spectra."""
