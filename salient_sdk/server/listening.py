"""The server's socket, and its life from the first request to SIGTERM."""

from __future__ import annotations

import ipaddress
import logging
import os
import signal
import socket
import sys
import warnings

import uvicorn
from starlette.types import ASGIApp

from salient_sdk.errors import SalientError
from salient_sdk.server.settings import KEY_VARIABLE, Access

GRACE = 60
"""Seconds after SIGTERM for what is under way. Without an end, one client could keep the server alive."""


def bind(host: str, port: int, access: Access) -> socket.socket:
    """Takes the port, so that a mistake shows before the model loads. Connections are refused until `run`."""
    try:
        # IPv4 comes first, since that is where clients look for "localhost" sooner or later.
        family, kind, protocol, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        if access.local_only and not ipaddress.ip_address(address[0]).is_loopback:
            raise SalientError(
                f"Other machines can reach {host}. Set {KEY_VARIABLE} to a secret that clients must send, "
                "or give --no-key to serve everyone."
            )
        listener = socket.socket(family, kind, protocol)
        if os.name == "posix":  # On Windows it would share the port with a server that is running.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        raise SalientError(
            f"Cannot listen on {host}:{port}: {error}. Choose another --host or --port."
        ) from error
    return listener


def run(app: ASGIApp, listener: socket.socket, *, access_log: bool) -> None:
    """Serves until SIGTERM or Ctrl-C, and then answers the requests that have begun."""
    # They are about a client's file, and Python would remember each different one for ever.
    warnings.simplefilter("ignore", UserWarning)
    logging.getLogger("python_multipart").setLevel(logging.ERROR)  # The client is told of a damaged form.
    # Once it has finished, uvicorn passes the signal on to this handler.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    config = uvicorn.Config(
        app,
        ws="none",
        lifespan="off",
        log_level="info" if access_log else "warning",
        access_log=access_log,
        server_header=False,
        timeout_graceful_shutdown=GRACE,
    )
    listener.listen(config.backlog)
    host, port = listener.getsockname()[:2]
    print(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}", file=sys.stderr, flush=True)
    uvicorn.Server(config).run([listener])
