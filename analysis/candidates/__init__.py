"""Metal-poor candidates from a t-SNE map (Hawkins et al. 2021, sections 3.2 and 4.2)."""

REVISION = 4
