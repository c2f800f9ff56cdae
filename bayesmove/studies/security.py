"""TLS for a private cluster, in which one broken connection takes no other with it.

After a write to a closed peer, Python leaves the error in OpenSSL's queue. The thread's next read,
on any connection, then fails with it, and Dask drops a sound worker for good.
"""

import ssl
from collections.abc import Callable
from functools import wraps
from typing import Any

from distributed import Security


def _leaving_no_error(operation: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(operation)
    def tidy(socket: ssl.SSLSocket, *arguments: Any) -> Any:
        try:
            return operation(socket, *arguments)
        except ssl.SSLWantReadError, ssl.SSLWantWriteError:
            raise
        except OSError:
            # Making a connection's state is the one public call that empties the queue.
            socket.context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), socket.server_side)
            raise

    return tidy


class TidySocket(ssl.SSLSocket):
    read = _leaving_no_error(ssl.SSLSocket.read)
    send = _leaving_no_error(ssl.SSLSocket.send)
    do_handshake = _leaving_no_error(ssl.SSLSocket.do_handshake)


class TidySecurity(Security):
    def get_connection_args(self, role: str) -> dict[str, Any]:
        return _tidied(super().get_connection_args(role))

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return _tidied(super().get_listen_args(role))


def _tidied(arguments: dict[str, Any]) -> dict[str, Any]:
    arguments["ssl_context"].sslsocket_class = TidySocket
    return arguments
