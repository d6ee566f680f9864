task_id: trace-read-score-line
class: trace
prompt: Which function calls `read_score_line`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - grade_cmd
