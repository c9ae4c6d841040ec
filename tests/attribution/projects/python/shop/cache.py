from django.core.cache import cache


def get_product(product_id: int) -> object:
    return cache.get(f"product:{product_id}")
