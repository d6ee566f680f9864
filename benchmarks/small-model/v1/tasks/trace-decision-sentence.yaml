task_id: trace-decision-sentence
class: trace
prompt: Which function calls `decision_sentence`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - verdict_markdown
