task_id: locate-unit-members
class: locate
commit_sha: "72ba017"
labels: model-labelled
trap: >-
  Docstrings stand between the members, and no member's line names the enum.
prompt: |
  What are the members of the enum `Unit` under graphbench/?
  Reply with a JSON object whose "answer" is a list of the names.
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
        - BOUND
        - COUNT
        - FLAG
        - NUMBER
        - POINTS
        - QUANTILE
        - RATE
        - RATIO
        - SECONDS
        - SHARE
        - TEXT
        - TOKENS
        - USD
query: {find: members, symbol: Unit, under: [graphbench], answer: "{name}"}
