# Everything that affects this round's measurement. Paths are relative to this file.
format: 1

# The code that agents work on. Each run gets a clean copy, without this study.
corpus:
  path: ../../../sample-project

# The thing under test: any stdio MCP server. This one is the reference code graph.
server:
  name: graph
  command: [graphbench, codegraph, serve, "{workspace}"]

# `scripted` costs nothing and needs no account. Replace it with a real agent: here, or once this round
# has runs, in the next (`graphbench new`). `graphbench sweep --provider scripted` still rehearses it.
providers:
  scripted: {}
  # claude: {model: MODEL}
  # codex: {model: MODEL}

arms:
  no-graph: [files]
  graph-only: [graph]
  hybrid: [files, graph]
baseline: no-graph
seeds: 2

# Settle the rule before the first run: every sweep records its hash, and a later change is reported.
rule:
  question: Do the graph tools answer as well as file search, at no great cost in tokens?
  if_met: adopt
  otherwise: reject
  criteria:
    accuracy:
      metric: pass_rate
      where: {arm: graph-only}
      relative_to: {arm: no-graph}
      at_least: 1.0
      require: [{all: provider}]
    cost:
      metric: median_total_tokens
      where: {arm: graph-only}
      relative_to: {arm: no-graph}
      at_most: 1.3
      require: [{all: provider}, {at_least: 80%, of: task}]
  readings:
    tasks-pooled:
      cost: [{all: provider}]
