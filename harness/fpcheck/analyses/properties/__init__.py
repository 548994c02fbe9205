"""What --require can demand of a target, beside its accuracy."""
