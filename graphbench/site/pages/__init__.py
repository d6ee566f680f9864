"""The pages that are computed from the records and shown in the site's theme."""
