"""One answer for each star: from all its visits, with Gaia, to its distance and orbit."""
