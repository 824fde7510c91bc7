"""The statistical tests, and the formulas behind them. Only numbers come in and go out."""
