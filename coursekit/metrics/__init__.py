"""Classification metrics: confusion matrices, cost matrices and threshold curves."""
