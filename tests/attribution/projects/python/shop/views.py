from django.http import HttpRequest, JsonResponse
from django.urls import path

from shop.cache import get_product


def product_list(request: HttpRequest) -> JsonResponse:
    products = []
    for product_id in range(200):
        products.append(get_product(product_id))  # SITE list
    return JsonResponse({"count": len(products)})


def product_export(request: HttpRequest) -> JsonResponse:
    count = 0
    while count < 100:
        get_product(count)  # SITE export
        count += 1
    return JsonResponse({"count": count})


def product_detail(request: HttpRequest, product_id: int) -> JsonResponse:
    return JsonResponse({"product": get_product(product_id)})


urlpatterns = [
    path("list", product_list),
    path("export", product_export),
    path("detail/<int:product_id>", product_detail),
]
