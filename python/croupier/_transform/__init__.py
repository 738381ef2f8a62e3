"""Running a user's functions over the batches of a pass."""
