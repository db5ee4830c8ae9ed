"""What DaCHS, the VO server, needs to serve a release."""
