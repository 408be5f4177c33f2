"""Scores a model, or another method's rank maps, on a data set."""
