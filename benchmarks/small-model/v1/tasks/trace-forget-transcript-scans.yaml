task_id: trace-forget-transcript-scans
class: trace
prompt: Which function calls `forget_transcript_scans`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - forget_scans
