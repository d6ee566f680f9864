task_id: trace-read-bytes-callers
class: trace
commit_sha: "72ba017"
labels: model-labelled
trap: >-
  A name collision: `Path.read_bytes` is called nearly as often.
prompt: |
  Which functions and methods under graphbench/ call the function `read_bytes` of graphbench/store/text.py?
  Calls of other things with that name do not count.
  Reply with a JSON object whose "answer" is a list of "path:function" strings, with paths from the root of
  the repository. Name a method without its class.
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
        - graphbench/site/mirror/targets.py:_content
        - graphbench/store/editing.py:edit_lines
        - graphbench/store/freezing.py:_file_hash
        - graphbench/store/freezing.py:freeze_round
        - graphbench/store/jsonfile.py:line_of_key
        - graphbench/store/jsonfile.py:read_json
        - graphbench/store/scanning.py:scan_for_secrets
        - graphbench/store/scanning.py:scan_transcript
        - graphbench/store/text.py:read_text
        - graphbench/store/transcripts.py:read_transcript
query: {find: callers, symbol: read_bytes, defined_in: graphbench/store/text.py, under: [graphbench]}
