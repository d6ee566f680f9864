task_id: locate-refresh-document
class: locate
prompt: Which file defines the function `refresh_document`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - graphbench/markers/refresh.py
