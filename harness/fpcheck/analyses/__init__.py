"""What is found out from a target's results. Each analysis owns its part of the summary."""
