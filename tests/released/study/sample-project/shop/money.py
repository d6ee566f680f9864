"""Amounts of money."""

from decimal import ROUND_HALF_UP, Decimal

ZERO = Decimal("0.00")


def round_money(amount: Decimal) -> Decimal:
    return amount.quantize(ZERO, rounding=ROUND_HALF_UP)


def format_money(amount: Decimal) -> str:
    """The amount is shown as it is, so call round_money() first."""
    return f"€{amount}"
