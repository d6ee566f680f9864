task_id: locate-find-sources
class: locate
prompt: Which file defines the function `find_sources`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - graphbench/importers/recognition.py
