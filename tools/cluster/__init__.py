"""`./dev cluster` and `./dev faults`. They start their processes with the benchmark's harness."""
