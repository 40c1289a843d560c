"""The trace view: recorded steps as sentences and cards."""
