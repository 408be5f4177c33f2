"""The array functions that results call: crops, thumbnails, mattes, cut-outs and plots."""
