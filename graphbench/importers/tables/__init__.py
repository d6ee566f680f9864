"""Tables as people save them: their rows, and the values in their cells."""
