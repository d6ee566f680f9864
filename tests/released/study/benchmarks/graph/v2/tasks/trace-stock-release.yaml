class: trace
prompt: |
  Which functions and methods under shop/ call the `release` method of `Stock`? Other classes have a
  method of that name. Name a method without its class.
  Reply with a JSON object whose "answer" is a list of "path:function" strings.
oracle:
  structured:
    ground_truth:
      answer:
        - shop/orders.py:cancel
query: {find: callers, symbol: Stock.release, under: [shop]}
