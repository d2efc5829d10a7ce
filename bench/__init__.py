"""Times tapfirst beside the unguarded browser tools that people use today."""
