task_id: trace-evidence-grade-callers
class: trace
commit_sha: "72ba017"
labels: model-labelled
trap: >-
  A name collision with the function `grade`, and one call goes through a subclass.
prompt: |
  Which functions and methods under graphbench/ call the method `grade` of the class `Evidence`, on an
  instance of it or of a subclass? Calls of other things with that name do not count.
  Reply with a JSON object whose "answer" is a list of "path:function" strings, with paths from the root of
  the repository. Name a method without its class.
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
        - graphbench/analysis/evidence.py:reason
        - graphbench/analysis/regrading.py:_regrade
        - graphbench/site/evidence/run_page.py:run_pages
query: {find: callers, symbol: Evidence.grade, under: [graphbench]}
