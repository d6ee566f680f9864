task_id: locate-scan-transcript
class: locate
prompt: Which file defines the function `scan_transcript`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - graphbench/store/runs/scanning.py
