"""Child processes, and all that depends on the operating system."""
