"""Jobs: their kinds, the store, the dispatcher and the workers."""
