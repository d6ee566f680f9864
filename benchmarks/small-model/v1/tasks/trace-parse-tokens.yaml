task_id: trace-parse-tokens
class: trace
prompt: Which function calls `parse_tokens`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - parse_document
