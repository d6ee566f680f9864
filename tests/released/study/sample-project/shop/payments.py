"""Money held on a customer's card until an order ships."""

from decimal import Decimal

from .money import ZERO


class Hold:
    def __init__(self, amount: Decimal) -> None:
        self.amount = amount

    def capture(self) -> Decimal:
        taken = self.amount
        self.release()
        return taken

    def release(self) -> None:
        self.amount = ZERO
