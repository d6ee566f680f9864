task_id: impact-parse-json-two-hops
class: impact
commit_sha: "72ba017"
labels: model-labelled
trap: >-
  Two hops, and two of the direct callers share their names with unrelated functions.
prompt: |
  `parse_json` is to raise a new error. Which functions and methods under graphbench/ call it, or call a
  function that calls it?
  Reply with a JSON object whose "answer" is a list of "path:function" strings, with paths from the root of
  the repository. Name a method without its class.
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
        - graphbench/site/evidence/pages.py:_download
        - graphbench/store/freezing.py:read_freeze
        - graphbench/store/jsonfile.py:read_json
        - graphbench/store/runs.py:_read_order
        - graphbench/store/runs.py:read_record
        - graphbench/store/transcripts.py:_lines
        - graphbench/store/transcripts.py:_whole
        - graphbench/store/transcripts.py:parse_transcript
query: {find: callers, symbol: parse_json, depth: 2, under: [graphbench]}
