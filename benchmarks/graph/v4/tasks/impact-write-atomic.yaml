task_id: impact-write-atomic
class: impact
commit_sha: "72ba017"
labels: model-labelled
trap: >-
  The calls are spread over seven files, and one caller is in the defining file.
prompt: |
  `write_atomic` is to get a new required argument. Which functions and methods under graphbench/ call it
  directly?
  Reply with a JSON object whose "answer" is a list of "path:function" strings, with paths from the root of
  the repository. Name a method without its class.
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
        - graphbench/harness/ledger.py:_write
        - graphbench/harness/ledger.py:claim
        - graphbench/harness/scratch.py:make_scratch_round
        - graphbench/harness/sweep.py:run
        - graphbench/scaffold/study.py:write
        - graphbench/store/editing.py:edit_lines
        - graphbench/store/freezing.py:freeze_round
        - graphbench/store/writing.py:write_json
query: {find: callers, symbol: write_atomic, under: [graphbench]}
