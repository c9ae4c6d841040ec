"""The programs that tracing.py traces: applications.py echo|serve|fork ARGUMENT..."""

import os
import select
import socket
import ssl
import sys
import time

from synthetic import encode_command

FORK_INTERVAL_S = 0.04
COMMANDS_PER_WORKER = 20
PAGE = """<h1>{{ title|title }}</h1><table>{% for product in products %}
<tr><td>{{ product.name }}<td>{{ product.price|floatformat:2 }}{% endfor %}</table>"""


def echo_messages(count: str) -> None:
    """Sends `count` messages that are not RESP to itself, over TCP."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = socket.create_connection(listener.getsockname())
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server, _ = listener.accept()
    for _ in range(int(count)):
        client.send(b"x" * 64)
        server.recv(64)


def serve_pages(url: str, request_count: str) -> None:
    """Prints its port, serves Django pages of three commands each, and prints their CPU time."""
    from wsgiref.simple_server import make_server

    import redis
    from django.conf import settings
    from django.core.wsgi import get_wsgi_application
    from django.http import HttpResponse
    from django.template import Context, Engine
    from django.urls import path

    client = redis.from_url(url)
    template = Engine().from_string(PAGE)

    def render_page(_request: object, page: int) -> HttpResponse:
        client.get(f"session:{page}")
        client.incr(f"views:{page % 100}")
        prices = client.mget(f"price:{page + index}" for index in range(20))
        products = [{"name": "product", "price": float(price or 1)} for price in prices]
        return HttpResponse(template.render(Context({"title": "shop", "products": products})))

    settings.configure(ALLOWED_HOSTS=["*"], ROOT_URLCONF=__name__, SECRET_KEY="unused")
    globals()["urlpatterns"] = [path("<int:page>", render_page)]
    server = make_server("127.0.0.1", 0, get_wsgi_application())
    client.ping()
    print(server.server_port, flush=True)
    start = time.process_time()
    for _ in range(int(request_count)):
        server.handle_request()
    print(time.process_time() - start, flush=True)


def fork_workers(port: str) -> None:
    """Forks TLS clients from the first line of input until its end, and prints their counts."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    sys.stdin.readline()
    worker_count = 0
    while not select.select([sys.stdin], [], [], FORK_INTERVAL_S)[0]:
        worker_count += 1
        if os.fork() == 0:
            client = context.wrap_socket(socket.create_connection(("127.0.0.1", int(port))))
            for index in range(COMMANDS_PER_WORKER):
                client.send(encode_command(b"GET", b"user:%d:%d" % (worker_count, index)))
                client.recv(64)
            os._exit(0)
        os.wait()
    print(worker_count, worker_count * COMMANDS_PER_WORKER)


{"echo": echo_messages, "serve": serve_pages, "fork": fork_workers}[sys.argv[1]](*sys.argv[2:])
