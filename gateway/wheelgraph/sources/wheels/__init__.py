"""What is inside a wheel of any source, read without downloading it."""
