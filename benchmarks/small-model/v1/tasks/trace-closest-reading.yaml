task_id: trace-closest-reading
class: trace
prompt: Which function calls `closest_reading`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - _pasted_findings
