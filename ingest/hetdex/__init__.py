"""Stars from HETDEX shots: cross-match and extraction (Hawkins et al. 2021, section 2.2)."""

# Raised when the extracted numbers change, so that shots are extracted again.
REVISION = 1
