"""The harness for redis-py, redis.asyncio and Django. See ../harness.h and ../cases.h."""

import ast
import asyncio
import inspect
import itertools
import os
import random
import sys
import time
import zlib
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import redis
import redis.asyncio

VARIANT = os.environ["VARIANT"]
PORT = int(os.environ["PORT"])
URL = f"redis://127.0.0.1:{PORT}"
IS_CLUSTER = os.environ["TOPOLOGY"] == "cluster"
DJANGO_SETTINGS = {
    "django": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "KEY_PREFIX": "shop"},
    "django-redis": {"BACKEND": "django_redis.cache.RedisCache"},
}


def create_item(n: int) -> dict[str, Any]:
    fields = {
        "id": n, "key": f"k{n}", "value": f"v{n}", "field": f"f{n}", "member": f"m{n}",
        "score": n, "increment": n, "longitude": n, "latitude": n, "argument": f"a{n}",
        "entry": f"{n}-1", "token": f"t{n}", "index": 0, "args": [f"f{n}", f"v{n}"],
    }
    return add_numbered_names(fields)


def add_numbered_names(variables: dict[str, Any]) -> dict[str, Any]:
    suffixes = ["", "2", "3", "4", "5"]
    return {name + suffix: value for name, value in variables.items() for suffix in suffixes}


def handle(reply: Any) -> None:
    if isinstance(reply, dict):
        handle(list(reply.items()))
    elif isinstance(reply, (list, tuple, set)):
        for element in reply:
            handle(element)
    else:
        text = f"{reply:g}" if isinstance(reply, (int, float)) else reply
        print(text, end=" ", flush=True)


def create_variables() -> dict[str, Any]:
    return add_numbered_names({
        "seconds": 60, "millis": 60000, "limit": 3, "start": 0, "stop": 5, "low": 0, "high": 5,
    }) | create_item(7) | {
        "items": [SimpleNamespace(**create_item(n)) for n in range(1, 26)],
        "count": 5, "pattern": "k*", "change": "+", "prefix": "node:", "suffix": "",
        "destination": "done", "group": "workers", "consumer": "c", "fields": ["f1", "f2"],
        "sha": os.environ.get("SHA"), "source": "return redis.call('APPEND',KEYS[1],ARGV[1]..'!')",
        "host": "127.0.0.1", "port": PORT, "url": URL, "database": 2,
        "handle": handle, "compute": lambda *_: "computed", "asyncio": asyncio,
        "itertools": itertools, "random": random, "redis": redis, "time": time, "zlib": zlib,
    }


async def resolve_awaitable(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


async def run_code(index: int, **clients: Any) -> dict[str, Any]:
    variables = create_variables() | clients
    source = Path(f"{index}.code").read_text(encoding="utf-8")
    code = compile(source, "fix", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    await resolve_awaitable(eval(code, variables))
    handle(variables.get("replies", []))
    return variables


def is_library_too_old(index: int) -> bool:
    source = Path(f"{index}.code").read_text(encoding="utf-8")
    version = tuple(int(part) for part in redis.__version__.split(".")[:2])
    minimum_versions = {"CacheConfig": (5, 1)}
    if IS_CLUSTER:
        minimum_versions |= {"transaction=True": (6, 2), "await script": (5, 0)}
    return any(text in source and version < minimum for text, minimum in minimum_versions.items())


async def serve_client() -> None:
    module: Any = redis.asyncio if VARIANT == "redis.asyncio" else redis
    client_class = module.RedisCluster if IS_CLUSTER else module.Redis
    client = client_class(host="127.0.0.1", port=PORT, decode_responses=True)
    print("END", flush=True)
    for line in sys.stdin:
        if is_library_too_old(int(line)):
            print("LIBRARY TOO OLD")
        else:
            variables = await run_code(int(line), r=client)
            print(f"strlen:{await resolve_awaitable(variables['r'].strlen('k7'))}")
        print("END", flush=True)


def fill_cache(cache: Any) -> None:
    cache.clear()
    for n in range(1, 21):
        cache.set(f"product:{n}", {"name": f"v{n}"})
    cache.set("count:7", 5)


async def serve_django() -> None:
    from django.conf import settings
    from django.core.cache import cache

    settings.configure(CACHES={"default": {"LOCATION": URL, **DJANGO_SETTINGS[VARIANT]}})
    fill_cache(cache)
    print("END", flush=True)
    for line in sys.stdin:
        await run_code(int(line), cache=cache)
        for key in ("product:7", "product:25", "lock:7"):
            print(f"{key}=", end="")
            handle(cache.get(key, "none"))
        fill_cache(cache)
        print("END", flush=True)


asyncio.run(serve_django() if VARIANT in DJANGO_SETTINGS else serve_client())
