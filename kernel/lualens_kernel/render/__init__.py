"""Cards as DOT, SVG, PNG, PDF, words and the player. Nothing here knows what the cards mean."""
