site_name: graphbench
site_description: Benchmark evidence for coding-agent tools, with every number computed from the runs.

# Set by the publishing workflow.
site_url: !ENV [SITE_URL, null]
repo_url: !ENV [REPO_URL, null]
edit_uri: !ENV [EDIT_URI, null]

theme:
  name: material
  font: false
  icon:
    logo: material/chart-scatter-plot
  features:
    - content.action.edit
    - content.code.copy
    - navigation.sections
    - navigation.tabs
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: graphbench
      toggle: {icon: material/weather-night, name: Switch to dark mode}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: graphbench
      toggle: {icon: material/weather-sunny, name: Switch to light mode}

plugins:
  - search
  - graphbench

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.quotes: {callouts: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

exclude_docs: |
  *.py
  __pycache__/

nav:
  - Home: index.md
  - first-run.md
  - Benchmarks: benchmarks/
  - Guides:
      - guides/what-to-test.md
      - guides/own-server.md
      - guides/import.md
      - guides/tasks.md
      - guides/rule.md
      - guides/spending.md
      - guides/corrections.md
      - guides/numbers-in-prose.md
      - guides/existing-site.md
      - guides/publish.md
  - Reference:
      - reference/commands.md
      - reference/formats.md
      - reference/metrics.md
      - reference/checks.md
      - reference/harness.md
      - reference/site.md
      - reference/codegraph.md
      - reference/scripted.md
      - reference/python.md
      - reference/performance.md
      - reference/architecture.md
