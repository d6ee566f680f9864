task_id: locate-move-sheets
class: locate
prompt: Which file defines the function `move_sheets`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - graphbench/site/pages/changes.py
