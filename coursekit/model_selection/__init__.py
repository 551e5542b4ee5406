"""Estimating risk and choosing a model: bootstrap, tuning and comparison."""
