"""Long runs that put a real mount under kills, load and logs at its limits."""
