"""Check a raw table for data-quality problems and target leakage before modelling."""
