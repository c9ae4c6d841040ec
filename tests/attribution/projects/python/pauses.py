"""A loop with one pause that is far longer than all its calls, as on a busy machine."""

import os
import time

import redis

client = redis.from_url(os.environ["REDIS_URL"])
for item_id in range(20):
    client.get(f"paused:{item_id}")  # SITE paused
    if item_id == 10:
        time.sleep(1.5)
