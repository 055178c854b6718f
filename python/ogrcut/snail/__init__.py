"""snail's splitting functions, so that its programs run with only their imports changed."""
