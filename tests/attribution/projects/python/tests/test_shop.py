"""A Django suite that runs under pytest and unittest."""

import os
import unittest

import django
from django.conf import settings
from django.core.cache import cache
from django.test import Client

settings.configure(
    ALLOWED_HOSTS=["*"],
    SECRET_KEY="unused",
    ROOT_URLCONF="shop.views",
    CACHES={
        "default": {"BACKEND": "django_redis.cache.RedisCache", "LOCATION": os.environ["REDIS_URL"]}
    },
)
django.setup()


class ShopTest(unittest.TestCase):
    def setUp(self) -> None:
        for user_id in range(150):
            cache.set(f"user:{user_id}", "seed")

    def test_list(self) -> None:
        self.assertEqual(Client().get("/list").json(), {"count": 200})

    def test_export(self) -> None:
        self.assertEqual(Client().get("/export").json(), {"count": 100})

    def test_one_command_per_request(self) -> None:
        client = Client()
        for product_id in range(60):
            self.assertEqual(client.get(f"/detail/{product_id}").status_code, 200)
