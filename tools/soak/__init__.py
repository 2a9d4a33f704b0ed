"""`./dev soak`."""
