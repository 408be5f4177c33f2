"""The PyTorch side: networks, labels, data sets, training, metrics and export."""
