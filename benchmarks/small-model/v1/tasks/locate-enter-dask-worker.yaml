task_id: locate-enter-dask-worker
class: locate
prompt: Which file defines the function `enter_dask_worker`?
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
      - graphbench/harness/execution/environment.py
