"""Releases, their exports, validation statistics, figures and the HTML report."""
