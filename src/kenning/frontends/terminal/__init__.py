"""The interactive terminal. It is inline: what is finished belongs to the terminal's scrollback."""
