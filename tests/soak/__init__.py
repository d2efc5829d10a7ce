"""Many agents at once, for a long time, while things break. `scripts/soak` runs it."""
