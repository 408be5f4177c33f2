"""What people will look at in an image, and in what order."""
