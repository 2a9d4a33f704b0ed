"""The checks behind `./dev lint`. Each yields one message for each fault that it finds."""
