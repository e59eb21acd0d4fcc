"""How the window looks: colours, type, icons, and the small widgets that every page is built from."""
