"""The papers' figures, drawn from a release's own rows."""
