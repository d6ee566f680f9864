task_id: trace-value-subclasses
class: trace
commit_sha: "72ba017"
labels: model-labelled
trap: >-
  `StrictValue` and `ValueError` contain the name, and have subclasses of their own.
prompt: |
  Which classes under graphbench/ inherit directly from the class `Value`?
  Reply with a JSON object whose "answer" is a list of the names.
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
        - Denial
        - Freeze
        - GroundTruth
        - Oracle
        - RunRecord
        - StrictValue
        - SweepOrder
        - Task
        - Usage
query: {find: implementors, symbol: Value, under: [graphbench], answer: "{name}"}
