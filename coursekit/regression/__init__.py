"""Regression: smoothing splines, bias and variance, information criteria and coefficient paths."""
