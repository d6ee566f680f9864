"""What is on the shelves. Counts only: nothing here knows about money."""


class OutOfStock(Exception):
    def __init__(self, product: str) -> None:
        super().__init__(f"{product} is out of stock")
        self.product = product


class Stock:
    def __init__(self, counts: dict[str, int]) -> None:
        self.counts = dict(counts)

    def reserve(self, product: str, quantity: int) -> None:
        """Raises OutOfStock(product) when there are too few."""
        if self.counts.get(product, 0) < quantity:
            raise OutOfStock(product)
        self.counts[product] -= quantity

    def release(self, product: str, quantity: int) -> None:
        self.counts[product] += quantity

    def release_all(self, basket: dict[str, int]) -> None:
        for product, quantity in basket.items():
            self.release(product, quantity)
