"""`%%trace`: from recorded steps to a player, a storyboard and files.

steps -> changes -> sentences
                 -> cards -> layout -> shapes
      -> animation: all of that as plain data, which a saved output carries
animation  -> player and storyboard (HTML), sheets -> PNG, PDF, SVG, GIF
"""
