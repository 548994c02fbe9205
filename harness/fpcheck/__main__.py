"""`python -m fpcheck`."""

from fpcheck.cli.main import main

main()
