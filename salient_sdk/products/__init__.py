"""What the commands and the server make of a scene, so that both give the same bytes."""
