"""Results as users keep them: the versioned file format, and how it is filled in."""
