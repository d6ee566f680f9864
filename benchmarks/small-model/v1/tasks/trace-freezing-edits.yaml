task_id: trace-freezing-edits
class: trace
prompt: Which function calls `freezing_edits`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - _mark_frozen
