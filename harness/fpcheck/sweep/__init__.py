"""Runs a target over a set of inputs and reduces what the judge finds to a summary."""
