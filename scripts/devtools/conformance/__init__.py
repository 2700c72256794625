"""Compare sessionfs with the real harness on mutated logs."""
