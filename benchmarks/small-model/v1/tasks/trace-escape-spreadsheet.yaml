task_id: trace-escape-spreadsheet
class: trace
prompt: Which function calls `escape_spreadsheet`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - _csv_cell
