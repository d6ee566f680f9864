task_id: trace-regrade-markdown
class: trace
prompt: Which function calls `regrade_markdown`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - command
