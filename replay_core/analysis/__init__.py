"""What a replay means: metrics, patterns, sweeps and checks."""
