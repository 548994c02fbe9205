"""What is asked of a target: ops, tolerances and known issues."""
