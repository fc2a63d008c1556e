"""Dask's TLS, guarded against a fault in Python's `ssl` (github.com/python/cpython/issues/148594).

A write to a peer that has died leaves its error in OpenSSL's queue, which all of a thread's sockets share. The next
healthy socket that has to wait then raises that error. So one lost worker could cut the driver off from its scheduler.
"""

import ssl
from contextlib import suppress
from typing import Any

import distributed


class _Socket(ssl.SSLSocket):
    def read(self, *arguments: Any) -> Any:
        return _leaving_no_error(super().read, *arguments)

    def send(self, *arguments: Any) -> Any:
        return _leaving_no_error(super().send, *arguments)

    def do_handshake(self, *arguments: Any) -> Any:
        return _leaving_no_error(super().do_handshake, *arguments)


def _leaving_no_error(call: Any, *arguments: Any) -> Any:
    try:
        return call(*arguments)
    except OSError as error:
        if not isinstance(error, ssl.SSLError):
            with suppress(ssl.SSLError):  # Python empties the queue when this fails, and offers no direct way
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("none")
        raise


class Security(distributed.Security):
    def get_connection_args(self, role: str) -> dict[str, Any]:
        return _guarded(super().get_connection_args(role))

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return _guarded(super().get_listen_args(role))


def _guarded(arguments: dict[str, Any]) -> dict[str, Any]:
    arguments["ssl_context"].sslsocket_class = _Socket
    return arguments
