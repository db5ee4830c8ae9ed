"""Stars from HETDEX shots: cross-match and extraction (Hawkins et al. 2021, section 2.2)."""
