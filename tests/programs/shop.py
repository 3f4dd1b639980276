"""The tutorial's web service, with a customer in a second process."""
import contextlib
import http.client
import http.server
import json
import os

RATES = json.dumps({f"zone{number}": number / 2000 for number in range(400)})


def tax_rate(zone):
    return json.loads(RATES)[zone]


class Cart:
    def __init__(self, size):
        self.items = [{"name": f"item {number}", "price": number + 0.99} for number in range(size)]

    def total(self, zone):
        total = 0
        for item in self.items:
            total += item["price"] * (1 + tax_rate(zone))
        return total


def render(cart, total):
    return "".join(f"<li>{item['name']}" for item in cart.items) + f"<p>{total:.2f}"


class Shop(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        cart = Cart(20)
        page = render(cart, cart.total("zone7")).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(page)

    def log_message(self, *_):
        pass


def customer(address):
    while True:
        connection = http.client.HTTPConnection(*address)
        connection.request("GET", "/cart")
        connection.getresponse().read()


server = http.server.HTTPServer(("127.0.0.1", 0), Shop)
if os.fork():
    server.serve_forever()
else:
    server.server_close()
    with contextlib.suppress(OSError):
        customer(server.server_address)
