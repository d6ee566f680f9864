task_id: impact-tool-error-constructions
class: impact
commit_sha: "72ba017"
labels: model-labelled
trap: >-
  Constructing against matching: the name also stands in `except` clauses.
prompt: |
  `ToolError` is to get a new required argument. Which functions and methods under graphbench/ create one?
  Those that only catch it do not count.
  Reply with a JSON object whose "answer" is a list of "path:function" strings, with paths from the root of
  the repository. Name a method without its class.
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
        - graphbench/scripted/file_tools.py:read
        - graphbench/scripted/mcp_client.py:_call
        - graphbench/scripted/mcp_client.py:_request
query: {find: constructions, symbol: ToolError, under: [graphbench]}
