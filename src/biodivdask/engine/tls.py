"""One dead worker must not cut the other TLS connections of its scheduler, or of its peers.

After a failed write, Python leaves OpenSSL's error in the thread's queue, and blames it on the
next connection that reads: https://github.com/python/cpython/issues/148594
"""

import ssl
from contextlib import suppress

from tornado.iostream import IOStream, SSLIOStream


def forget_errors_of_closed_connections() -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    def close_fd(stream: SSLIOStream) -> None:
        with suppress(ssl.SSLError):
            context.set_ciphers("none such")  # its failure is Python's only way to empty the queue
        IOStream.close_fd(stream)

    SSLIOStream.close_fd = close_fd  # type: ignore[assignment,method-assign]
