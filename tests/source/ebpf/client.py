"""client.py MODE URL [START_FILE]: a redis-py workload for the tracing tests.

Each of 4 workers sends 200 GETs, a pipeline of 300 INCRs, and SET and GETRANGE of a 1 MB value.
With START_FILE, the workers connect, print "ready", and wait until that file exists.
"""
import asyncio
import os
import sys
import threading
import time

import redis
import redis.asyncio

WORKER_COUNT = 4
LARGE_VALUE = b"x" * 1_000_000
mode, url, *start_files = sys.argv[1:]


def wait_for_start():
    os.write(1, b"ready\n")
    while not all(map(os.path.exists, start_files)):
        time.sleep(0.01)


def fill_pipeline(pipeline):
    for index in range(300):
        pipeline.incr(f"counter:{index}")
    return pipeline


def run_worker():
    client = redis.from_url(url)
    client.ping()
    wait_for_start()
    for index in range(200):
        client.get(f"user:{index}:profile")
    fill_pipeline(client.pipeline(transaction=False)).execute()
    client.set("large", LARGE_VALUE)
    client.getrange("large", 0, -1)


async def run_async_worker(client):
    for index in range(200):
        await client.get(f"user:{index}:profile")
    await fill_pipeline(client.pipeline(transaction=False)).execute()
    await client.set("large", LARGE_VALUE)
    await client.getrange("large", 0, -1)


async def run_async_workers():
    clients = [redis.asyncio.from_url(url) for _ in range(WORKER_COUNT)]
    await asyncio.gather(*(client.ping() for client in clients))
    wait_for_start()
    await asyncio.gather(*map(run_async_worker, clients))


if mode == "asyncio":
    asyncio.run(run_async_workers())
elif mode == "threads":
    threads = [threading.Thread(target=run_worker) for _ in range(WORKER_COUNT)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
else:
    for _ in range(WORKER_COUNT):
        if os.fork() == 0:
            run_worker()
            os._exit(0)
    for _ in range(WORKER_COUNT):
        os.wait()
