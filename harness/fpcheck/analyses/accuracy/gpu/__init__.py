"""The host's side of judging on the GPU."""
