"""What y means: points, classes or densities."""
