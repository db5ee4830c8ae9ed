"""From files and the Gaia archive to spectra, sources and labels in the database."""
