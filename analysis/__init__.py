"""The worker, the three analyses and the stellar models behind them."""
