import select
import socket
import ssl
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from rbench.engine.clusters.tls import Security


def test_a_write_to_a_dead_peer_does_not_break_another_connection():
    security = Security.temporary()
    server = security.get_listen_args("scheduler")["ssl_context"]
    client = security.get_connection_args("worker")["ssl_context"]
    with ExitStack() as exits, ThreadPoolExecutor(1) as thread:

        def connect():
            with socket.create_server(("127.0.0.1", 0)) as listener:
                far = thread.submit(client.wrap_socket, socket.create_connection(listener.getsockname()))
                near = exits.enter_context(server.wrap_socket(listener.accept()[0], server_side=True))
            near.setblocking(False)
            return near, exits.enter_context(far.result())

        (broken, dead), (healthy, _) = connect(), connect()
        dead.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        dead.close()
        select.select([broken], [], [], 60)
        with pytest.raises(OSError):
            broken.send(b"x")
        with pytest.raises(ssl.SSLWantReadError):
            healthy.recv_into(bytearray(1))
