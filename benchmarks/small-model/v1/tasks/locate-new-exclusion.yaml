task_id: locate-new-exclusion
class: locate
prompt: Which file defines the function `new_exclusion`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - graphbench/checks/amended.py
