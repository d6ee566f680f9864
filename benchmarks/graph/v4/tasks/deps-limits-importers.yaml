task_id: deps-limits-importers
class: deps
commit_sha: "72ba017"
labels: model-labelled
trap: >-
  No import spells out `model.limits`, and other files use the word for something else.
prompt: |
  Which files under graphbench/ import the module graphbench/model/limits.py?
  Reply with a JSON object whose "answer" is a list of paths from the root of the repository.
oracle:
  structured:
    case_sensitive: true
    ground_truth:
      answer:
        - graphbench/harness/corpus.py
        - graphbench/harness/judging.py
        - graphbench/harness/processes.py
        - graphbench/model/fields.py
        - graphbench/site/mirror/targets.py
        - graphbench/store/editing.py
        - graphbench/store/freezing.py
        - graphbench/store/jsonfile.py
        - graphbench/store/scanning.py
        - graphbench/store/text.py
        - graphbench/store/transcripts.py
        - graphbench/store/yamlfile.py
        - graphbench/transcripts/events.py
query: {find: importers, file: graphbench/model/limits.py, under: [graphbench]}
