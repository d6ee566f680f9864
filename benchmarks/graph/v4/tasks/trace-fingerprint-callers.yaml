task_id: trace-fingerprint-callers
class: trace
commit_sha: "72ba017"
labels: model-labelled
trap: >-
  As many lines import it as call it, and a line does not say which function it is in.
prompt: |
  Which functions and methods under graphbench/ call `fingerprint`?
  Reply with a JSON object whose "answer" is a list of "path:function" strings, with paths from the root of
  the repository. Name a method without its class.
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
        - graphbench/harness/ledger.py:claim
        - graphbench/harness/plan.py:setup_hash
        - graphbench/model/rule.py:digest
        - graphbench/model/task.py:digest
query: {find: callers, symbol: fingerprint, under: [graphbench]}
