"""Produces one incident, or its fixed form, with redis-py while other threads read sessions.

usage: incident_clients.py PORT SCENARIO faulty|fixed
"""

import contextlib
import random
import socket
import sys
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any

import redis

PORT = int(sys.argv[1])
THREAD_COUNT = 8
LONG_SCRIPT = "-- " + "padding " * 40 + "\nreturn redis.call('INCR', KEYS[1])"
Scenario = Callable[[Any, bool], None]


def create_client() -> Any:
    return redis.Redis(host="127.0.0.1", port=PORT)


def run_threads(function: Callable[[], None]) -> None:
    threads = [threading.Thread(target=function) for _ in range(THREAD_COUNT)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def read_collection(client: Any, is_fixed: bool) -> None:
    for start in range(0, 6000, 500):
        client.sadd("online", *range(start, start + 500))
    members = client.sscan_iter("online", count=1000) if is_fixed else client.smembers("online")
    assert len(set(members)) == 6000


def send_script_body(client: Any, is_fixed: bool) -> None:
    script = client.register_script(LONG_SCRIPT)
    for index in range(40):
        if is_fixed:
            script(keys=[f"quota:{index}"])
        else:
            client.eval(LONG_SCRIPT, 1, f"quota:{index}")


def lose_script(client: Any, is_fixed: bool) -> None:
    script = client.register_script(LONG_SCRIPT)
    script(keys=["quota:0"])
    client.script_flush()
    for index in range(40):
        if is_fixed:
            script(keys=[f"quota:{index}"])
        else:
            with contextlib.suppress(redis.exceptions.NoScriptError):
                client.evalsha(script.sha, 1, f"quota:{index}")


def create_client_per_request(client: Any, is_fixed: bool) -> None:
    clients = []
    for index in range(200):
        clients.append(client if is_fixed else create_client())
        clients[-1].get(f"cart:{index}")
        time.sleep(0.005)


def refill_cache(client: Any, is_fixed: bool) -> None:
    barrier = threading.Barrier(THREAD_COUNT)

    def handle_request() -> None:
        is_missing = client.get("ranking") is None
        barrier.wait()
        if is_missing and (not is_fixed or client.set("ranking:lock", 1, nx=True, ex=10)):
            time.sleep(0.3)
            client.set("ranking", "value", ex=60)

    run_threads(handle_request)


def wait_for_lock(client: Any, is_fixed: bool) -> None:
    client.set("mutex", "holder", nx=True, ex=60)
    failure_count = 0
    while not client.set("mutex", "waiter", nx=True, ex=60):
        failure_count += 1
        time.sleep(random.uniform(0, 0.002 * 2**failure_count) if is_fixed else 0.005)
        if failure_count == (6 if is_fixed else 150):
            threading.Thread(target=create_client().delete, args=["mutex"]).start()


def wait_for_library_lock(client: Any, is_fixed: bool) -> None:
    """Every waiter keeps its token, and retries 60 times, or only tries once."""
    holder = client.lock("export", timeout=60)
    holder.acquire()

    def wait() -> None:
        for _ in range(4 if is_fixed else 1):
            lock, token = client.lock("export", timeout=60), uuid.uuid4().hex
            for _ in range(1 if is_fixed else 60):
                assert not lock.acquire(blocking=False, token=token)
                time.sleep(random.expovariate(100))

    run_threads(wait)
    holder.release()


def increment_under_watch(client: Any, is_fixed: bool) -> None:
    barrier = threading.Barrier(THREAD_COUNT)

    def increment() -> None:
        for _ in range(10):
            key = f"stock:{threading.get_ident()}" if is_fixed else "stock:1"
            with client.pipeline() as pipeline, contextlib.suppress(redis.WatchError):
                pipeline.watch(key)
                value = int(pipeline.get(key) or 0)
                barrier.wait()
                pipeline.multi()
                pipeline.set(key, value + 1)
                pipeline.execute()

    run_threads(increment)


def write_request_in_parts(_client: Any, is_fixed: bool) -> None:
    client = redis.Redis(host="127.0.0.1", port=PORT, single_connection_client=True)
    client.ping()
    client.connection._sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, is_fixed)
    for index in range(30):
        # redis-py sends a value above 6,000 bytes in a write of its own.
        client.set(f"draft:{index}", "x" * 7000)


def clear_cache(client: Any, is_fixed: bool) -> None:
    client.set("page:1", "value")
    if is_fixed:
        client.unlink(*client.scan_iter("page:*", count=1000))
    else:
        client.flushdb()


def limit_rate(client: Any, is_fixed: bool) -> None:
    for index in range(40):
        target = client.pipeline() if is_fixed else client
        target.incr(f"rate:{index}")
        target.expire(f"rate:{index}", 60)
        if is_fixed:
            target.execute()


def poll_with_script(_client: Any, is_fixed: bool) -> None:
    client = create_client()
    script = client.register_script("return redis.call('LPOP', KEYS[1])")
    if is_fixed:
        script(keys=["tasks"])
        client.blpop("tasks", 0.2)
        return
    for _ in range(1000):
        script(keys=["tasks"])


def send_pipeline(client: Any, is_fixed: bool) -> None:
    pipeline = client.pipeline(transaction=False)
    for index in range(40000):
        pipeline.set(f"row:{index}", "value")
        if is_fixed and index % 1000 == 999:
            pipeline.execute()
    pipeline.execute()


SCENARIOS: dict[str, Scenario] = {
    "collection": read_collection,
    "script_body": send_script_body,
    "noscript": lose_script,
    "leak": create_client_per_request,
    "stampede": refill_cache,
    "lock": wait_for_lock,
    "library_lock": wait_for_library_lock,
    "watch": increment_under_watch,
    "nagle": write_request_in_parts,
    "flush": clear_cache,
    "expire": limit_rate,
    "script_poll": poll_with_script,
    "pipeline": send_pipeline,
}


def main() -> None:
    client = create_client()
    is_finished = threading.Event()

    def read_sessions() -> None:
        while True:
            client.get(f"session:{random.randrange(10000)}")
            if is_finished.wait(random.expovariate(20)):
                return

    background = threading.Thread(target=run_threads, args=[read_sessions])
    background.start()
    try:
        SCENARIOS[sys.argv[2]](client, sys.argv[3] == "fixed")
    finally:
        is_finished.set()
        background.join()


if __name__ == "__main__":
    main()
