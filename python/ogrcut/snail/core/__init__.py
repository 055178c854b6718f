"""As `snail.core`."""
