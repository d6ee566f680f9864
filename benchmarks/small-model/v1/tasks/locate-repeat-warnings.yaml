task_id: locate-repeat-warnings
class: locate
prompt: Which file defines the function `repeat_warnings`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - graphbench/harness/preflight/drift.py
