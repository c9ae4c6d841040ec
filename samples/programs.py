"""The redis-py programs behind the samples; record.py runs them."""

import json
import random
import sys
import threading
import time

import redis

SERVER = "192.0.2.1"
SHOP_SECONDS = 20
PRODUCTS, CUSTOMERS, SESSIONS = 8000, 300, 150000
PROFILES = [f"user:{user}:profile" for user in range(1000, 1500)]
PRICES = [f"price:{product}" for product in range(PRODUCTS)]


def session(number):
    return f"session:{random.Random(number).getrandbits(128):032x}"


def fill(socket):
    pipe = redis.Redis(unix_socket_path=socket).pipeline(transaction=False)
    pipe.mset({key: json.dumps({"plan": "free", "theme": "dark"}) for key in PROFILES})
    pipe.mset({key: random.randrange(199, 9999, 100) for key in PRICES})
    pipe.mset({session(number): json.dumps({"customer": number}) for number in range(SESSIONS)})
    for product in range(PRODUCTS):
        pipe.hset(f"product:{product}", mapping={"name": f"Item {product}", "brand": "Acme"})
        pipe.set(f"stock:{product}", random.randint(200, 900))
    for customer in range(CUSTOMERS):
        pipe.hset(f"cart:{customer}", random.randrange(PRODUCTS), 1)
        for order in random.sample(range(100000, 999999), random.randint(12, 30)):
            pipe.zadd(f"customer:{customer}:orders", {order: order})
            pipe.hset(f"order:{order}", mapping={"status": "shipped", "total": order % 9000})
    pipe.execute()


def loop_slow(r):
    return [r.get(key) for key in PROFILES]


def loop_fixed(r):
    return r.mget(PROFILES)


def batch_slow(r):
    return r.mget(PRICES)


def batch_fixed(r):
    return [price for at in range(0, PRODUCTS, 1000) for price in r.mget(PRICES[at:at + 1000])]


def product_page(r):
    """Four commands, none of which needs the reply to another."""
    product, customer = random.randrange(PRODUCTS), random.randrange(CUSTOMERS)
    r.hgetall(f"product:{product}")
    r.lrange(f"reviews:{product}", 0, 4)
    r.zincrby("trending", 1, product)
    r.lpush(f"viewed:{customer}", product)
    return r


def sequence_slow(r):
    for _ in range(60):
        product_page(r)
        time.sleep(0.03 + random.expovariate(40))


def sequence_fixed(r):
    for _ in range(60):
        product_page(r.pipeline(transaction=False)).execute()
        time.sleep(0.03 + random.expovariate(40))


def order_history(r):
    """N+1: one command lists the orders, then one fetches each."""
    orders = r.zrevrange(f"customer:{random.randrange(CUSTOMERS)}:orders", 0, 29)
    return [r.hgetall(f"order:{order}") for order in orders]


def signed_in_request(r):
    r.getex(session(random.randrange(SESSIONS)), ex=1800)


def category_page(r):
    """A healthy cache: a miss is filled once."""
    key = f"page:category:{random.randrange(40)}"
    if r.get(key) is None:
        time.sleep(0.012)
        r.set(key, "<li>An item of this category</li>" * 12, ex=300)


def serve(r, handler, per_second):
    """Requests arrive at random."""
    end = time.monotonic() + SHOP_SECONDS
    while time.monotonic() + (pause := random.expovariate(per_second)) < end:
        time.sleep(pause)
        handler(r)


def storefront(r):
    rates = {signed_in_request: 14, category_page: 4, product_page: 3, order_history: 1.2}
    threads = [threading.Thread(target=serve, args=(r, *rate)) for rate in rates.items()]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def search_page(r):
    """N+1 whose ids come from SQL, so no reply lists them."""
    signed_in_request(r)
    time.sleep(random.uniform(0.002, 0.008))
    return [r.get(key) for key in random.sample(PRICES, random.randint(15, 30))]


def search(r):
    """Three seconds at peak load: 12 threads share one pool, and most requests read one product."""
    def work(end):
        while time.monotonic() < end:
            time.sleep(random.expovariate(25))
            if random.random() < 0.4:
                search_page(r)
            else:
                r.hgetall(f"product:{random.randrange(PRODUCTS)}")

    time.sleep(SHOP_SECONDS * 0.1)
    threads = [threading.Thread(target=work, args=[time.monotonic() + 3]) for _ in range(12)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def nightly(r):
    """Exports every price at once, then looks for carts with KEYS."""
    time.sleep(SHOP_SECONDS * 0.3)
    r.mget(PRICES)
    for _ in range(2):
        time.sleep(SHOP_SECONDS * 0.25)
        r.keys("*cart:*")


if __name__ == "__main__":
    name, place = sys.argv[1:]
    random.seed(name if name == "fill" else place)
    if name == "fill":
        fill(place)
    else:
        client_name = name if name in ("storefront", "search", "nightly") else None
        globals()[name.replace("-", "_")](
            redis.Redis(SERVER, client_name=client_name, decode_responses=True))
