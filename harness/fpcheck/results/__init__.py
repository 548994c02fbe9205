"""Results as users keep them: the file format, and what follows from it alone."""
