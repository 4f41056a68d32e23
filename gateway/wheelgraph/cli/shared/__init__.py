"""What the commands share: their flags, their files and their output."""
