"""What known programs read and write, given their words."""
