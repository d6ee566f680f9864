task_id: locate-leak-errors
class: locate
prompt: Which file defines the function `leak_errors`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - graphbench/harness/preflight/treatments.py
