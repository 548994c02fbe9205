"""The `fpcheck` command."""
