task_id: trace-lost-journals
class: trace
prompt: Which function calls `lost_journals`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - runs_removed
