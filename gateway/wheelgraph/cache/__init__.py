"""Documents in memory, and the shared tier behind them."""
