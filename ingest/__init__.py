"""From files and the Gaia archive to spectra, sources and labels in the database."""

# Raise this when a reader comes to give other values for a file. Every file is then read again.
REVISION = 1
