"""The static report: pages that open from disk, with no network."""
