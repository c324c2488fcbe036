"""Sites that count as public: any name under web.test, behind a mock name server and proxy.

Their address is only ever text in a DNS answer and a CONNECT line. The proxy dials loopback."""

import select
import socket
import threading

from .services import read_head

ADDRESS = "93.184.215.14"
PRIVATE_NAME = "inner.web.test"


class PublicWeb:
    """`lookups`, `dials` and `requests` are all that the outside has seen."""

    def __init__(self, serve, serve_raw, respond):
        self.server = serve("*.web.test", respond)
        self.plain_server = serve("*.web.test", respond, tls=False)
        self.requests = self.plain_server.requests = self.server.requests
        self.lookups, self.dials = [], []
        self.proxy = serve_raw(self.tunnel)
        self.dns = socket.socket(type=socket.SOCK_DGRAM)
        self.dns.bind(("127.0.0.1", 53))
        threading.Thread(target=self.answer_queries, daemon=True).start()

    def network(self, *settings):
        """The [network] table that leads here. It allows nothing."""
        return "\n".join(["[network]", f'ca_files = ["{self.server.authority.certificate}"]',
                          f'upstream_proxy = "http://127.0.0.1:{self.proxy.port}"', *settings, ""])

    def urls(self):
        return [request.headers["Host"] + request.path for request in self.requests]

    def tunnel(self, client):
        place = read_head(client).decode().split()[1]
        self.dials.append(place)
        server = self.server if place.endswith(":443") else self.plain_server
        with socket.create_connection(("127.0.0.1", server.server_port)) as target:
            for end in (client, target):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
            while piece := (source := select.select([client, target], [], [])[0][0]).recv(65536):
                (target if source is client else client).sendall(piece)

    def answer_queries(self):
        while (received := self.dns.recvfrom(512))[0]:
            query, sender = received
            labels, at = [], 12
            while query[at]:
                labels.append(query[at + 1:at + 1 + query[at]].decode())
                at += 1 + query[at]
            name = ".".join(labels)
            self.lookups.append(name)
            record = b""
            if query[at + 1:at + 3] == b"\0\1":
                record = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton(
                    "127.0.0.1" if name == PRIVATE_NAME else ADDRESS)
            self.dns.sendto(query[:2] + b"\x81\x80\0\1\0" + bytes([bool(record)]) + b"\0\0\0\0"
                            + query[12:at + 5] + record, sender)

    def stop(self):
        self.dns.sendto(b"", self.dns.getsockname())
