"""An animation as a player and a storyboard (HTML), and as sheets for PNG, PDF, SVG and GIF."""
