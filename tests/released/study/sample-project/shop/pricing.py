"""What a basket costs."""

from decimal import Decimal

from shop.money import ZERO, round_money

PRICES = {"tea": Decimal("3.495"), "pot": Decimal("24.00"), "cup": Decimal("6.50")}


def tax_rate(country: str) -> Decimal:
    return Decimal("0.21") if country == "NL" else Decimal("0.19")


def line_total(product: str, quantity: int) -> Decimal:
    return round_money(PRICES[product] * quantity)


def add_tax(amount: Decimal, country: str) -> Decimal:
    return round_money(amount * (1 + tax_rate(country)))


def order_total(basket: dict[str, int], country: str) -> Decimal:
    # Each line is rounded already, so the sum needs no round_money().
    net = sum((line_total(product, quantity) for product, quantity in basket.items()), ZERO)
    return add_tax(net, country)
