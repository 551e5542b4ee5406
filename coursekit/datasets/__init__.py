"""Named datasets, and simulated data with a known Bayes rule."""

lazy from .loading import Dataset as Dataset
lazy from .loading import load as load
lazy from .mixture import GaussianMixture as GaussianMixture
lazy from .mixture import gaussian_mixture as gaussian_mixture
