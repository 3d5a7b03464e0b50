"""The replay engine: Scenario in, Replay out."""
