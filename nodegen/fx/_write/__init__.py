"""From functions to graph modules, exported programs and .pt2 files."""
