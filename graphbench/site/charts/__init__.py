"""Charts, drawn at build time as inline SVG whose marks link to their runs."""
