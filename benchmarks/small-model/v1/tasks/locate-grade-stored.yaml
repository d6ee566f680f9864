task_id: locate-grade-stored
class: locate
prompt: Which file defines the function `grade_stored`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - graphbench/harness/regrading.py
