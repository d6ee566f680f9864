"""Run pages, task pages and the explorer: static HTML, outside the navigation and the search index."""
