"""Runs the same loop in concurrent tasks, threads and forked processes."""

import asyncio
import os
import threading

import redis
import redis.asyncio

URL = os.environ["REDIS_URL"]


async def read_async(client: "redis.asyncio.Redis", first_id: int) -> None:
    for item_id in range(first_id, first_id + 50):
        await client.get(f"task:{item_id}")  # SITE task


def read_one(client: redis.Redis, item_id: int) -> None:
    client.get(f"pool:{item_id}")  # SITE pool


async def run_tasks() -> None:
    client = redis.asyncio.from_url(URL)
    await asyncio.gather(*(read_async(client, index * 50) for index in range(4)))
    blocking_client = redis.from_url(URL)
    for item_id in range(200):
        await asyncio.to_thread(read_one, blocking_client, item_id)
    await client.connection_pool.disconnect()


def read_blocking(client: redis.Redis, prefix: str, first_id: int) -> None:
    for item_id in range(first_id, first_id + 50):
        client.get(f"{prefix}:{item_id}")  # SITE blocking


def run_workers() -> None:
    client = redis.from_url(URL)
    threads = [
        threading.Thread(target=read_blocking, args=(client, "thread", index * 50))
        for index in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for index in range(4):
        if os.fork() == 0:
            read_blocking(client, "fork", index * 50)
            os._exit(0)
    for _ in range(4):
        os.wait()


asyncio.run(run_tasks())
run_workers()
