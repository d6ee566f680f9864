task_id: locate-measure
class: locate
commit_sha: "72ba017"
labels: model-labelled
trap: >-
  The word also stands in longer names, such as `_measure`, and in calls.
prompt: |
  Which files under graphbench/ define a function or method named exactly `measure`?
  Reply with a JSON object whose "answer" is a list of paths from the root of the repository.
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
        - graphbench/analysis/metrics.py
        - graphbench/report/measures.py
query: {find: definitions, symbol: measure, under: [graphbench], answer: "{path}"}
