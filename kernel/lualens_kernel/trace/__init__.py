"""`%%trace`: from recorded steps to a player, a storyboard and files.

steps -> changes -> sentences
                 -> cards -> layout -> shapes
      -> film: all of that as plain data, which a saved output carries
film  -> player and storyboard (HTML), sheets -> PNG, PDF, SVG, GIF
"""
