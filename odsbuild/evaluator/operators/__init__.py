"""What each bang operator computes. The types of its operands were checked when it was parsed."""
