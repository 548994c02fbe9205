"""What the answer should be: from mpmath itself, and from tables that are fitted to it."""
