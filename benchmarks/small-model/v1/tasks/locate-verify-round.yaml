task_id: locate-verify-round
class: locate
prompt: Which file defines the function `verify_round`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - graphbench/harness/preflight/verification.py
