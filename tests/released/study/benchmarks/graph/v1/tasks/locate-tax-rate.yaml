class: locate
prompt: |
  Which file defines the function `tax_rate`?
  Reply with a JSON object whose "answer" is a list of paths.
oracle:
  structured:
    ground_truth:
      answer:
        - shop/pricing.py
query: {find: definitions, symbol: tax_rate, answer: "{path}"}
