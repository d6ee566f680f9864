task_id: trace-plan-study
class: trace
prompt: Which function calls `plan_study`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - command
