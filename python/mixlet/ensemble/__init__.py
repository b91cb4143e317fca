"""Building an ensemble: recipes, their schedule, out-of-fold predictions and stacking."""
