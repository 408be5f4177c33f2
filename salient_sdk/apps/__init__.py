"""What apps make of results: crops, thumbnails, cut-outs, plots and other libraries' types."""
