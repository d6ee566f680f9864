class: deps
prompt: |
  Which files under shop/ import shop/money.py, or anything from it?
  Reply with a JSON object whose "answer" is a list of paths.
oracle:
  structured:
    ground_truth:
      answer:
        - shop/orders.py
        - shop/payments.py
        - shop/pricing.py
        - shop/receipts.py
query: {find: importers, file: shop/money.py, under: [shop]}
