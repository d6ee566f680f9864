task_id: locate-split-known
class: locate
prompt: Which file defines the function `split_known`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - graphbench/importers/merging.py
