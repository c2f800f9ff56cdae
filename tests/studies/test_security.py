import socket
import ssl
from contextlib import suppress

import pytest

from bayesmove.studies.security import TidySecurity


def connection(security):
    ends = socket.socketpair()
    contexts = security.get_listen_args("scheduler"), security.get_connection_args("worker")
    server, client = (
        each["ssl_context"].wrap_socket(end, server_side=not i, do_handshake_on_connect=False)
        for i, (each, end) in enumerate(zip(contexts, ends, strict=True))
    )
    for end in (client, server) * 3:
        end.setblocking(False)
        with suppress(ssl.SSLWantReadError):
            end.do_handshake()
    return server, client


def test_a_broken_connection_takes_no_other_with_it():
    security = TidySecurity.temporary()
    (broken, gone), (sound, peer) = connection(security), connection(security)
    with broken, sound, peer:
        gone.close()
        with pytest.raises((BrokenPipeError, ssl.SSLEOFError)):
            broken.send(b"late")
        with pytest.raises(ssl.SSLWantReadError):
            sound.recv_into(bytearray(8))
