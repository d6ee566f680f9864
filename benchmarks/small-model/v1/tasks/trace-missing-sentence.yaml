task_id: trace-missing-sentence
class: trace
prompt: Which function calls `missing_sentence`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - verdict_markdown
