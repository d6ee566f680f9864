task_id: locate-make-records
class: locate
prompt: Which file defines the function `make_records`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - graphbench/importers/merging.py
