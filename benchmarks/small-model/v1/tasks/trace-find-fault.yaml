task_id: trace-find-fault
class: trace
prompt: Which function calls `find_fault`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - run_agent
