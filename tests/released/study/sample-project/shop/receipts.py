"""What the customer is told."""

from shop.money import format_money
from shop.orders import place
from shop.pricing import line_total
from shop.stock import OutOfStock, Stock


def render(basket: dict[str, int]) -> str:
    return "\n".join(f"{product}: {format_money(line_total(product, n))}" for product, n in basket.items())


def apologise(error: OutOfStock) -> str:
    return f"Sorry, we have run out of {error.product}."


def checkout(basket: dict[str, int], country: str, shelves: Stock) -> str:
    try:
        hold = place(basket, country, shelves)
    except OutOfStock as error:
        return apologise(error)
    return f"{render(basket)}\nTotal: {format_money(hold.amount)}"
