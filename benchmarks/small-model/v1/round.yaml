format: 1
corpus: {path: ../../.., commit: "40ad4c05ad806604bec5fb5d8e44c78edbf0bc8e"}
servers:
  codegraph: {command: [graphbench, codegraph, serve, "{workspace}", --pointers]}
providers:
  smollm3: {kind: command, command: [python3, ./agent.py, "http://127.0.0.1:8080/v1"], model: SmolLM3-3B-Q4_0}
arms:
  grep: {tools: [files]}
  graph: {tools: [], servers: [codegraph]}
baseline: grep
seeds: 1

rule:
  question: Does a code graph help SmolLM3-3B answer questions about code, compared with grep?
  if_met: helps
  otherwise: not shown
  met_when: [[better], [no-worse, cheaper]]
  criteria:
    better:
      metric: pass_rate_difference_low
      where: {arm: graph}
      at_least: 0.1%
      require: []
    no-worse:
      metric: pass_rate_difference_low
      where: {arm: graph}
      at_least: -10%
      require: []
    cheaper:
      metric: all_token_ratio_high
      where: {arm: graph}
      at_most: 0.99
      require: []
