"""Placing and cancelling orders."""

from decimal import Decimal

from shop import money
from shop.payments import Hold
from shop.pricing import order_total
from shop.stock import OutOfStock, Stock

RESTOCKING_FEE = Decimal("0.05")


def check_basket(basket: dict[str, int], shelves: Stock) -> None:
    for product, quantity in basket.items():
        if shelves.counts.get(product, 0) < quantity:
            raise OutOfStock(product)


def place(basket: dict[str, int], country: str, shelves: Stock) -> Hold:
    check_basket(basket, shelves)
    for product, quantity in basket.items():
        shelves.reserve(product, quantity)
    return Hold(order_total(basket, country))


def abandon(card: Hold) -> None:
    card.release()


def refund(paid: Decimal) -> Decimal:
    return money.round_money(paid * (1 - RESTOCKING_FEE))


def cancel(basket: dict[str, int], paid: Decimal, shelves: Stock) -> Decimal:
    for product, quantity in basket.items():
        shelves.release(product, quantity)
    return refund(paid)
