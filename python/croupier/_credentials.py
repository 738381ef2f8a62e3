"""How a client and a server know each other."""

import os
from dataclasses import dataclass, fields

from croupier.errors import InvalidArgumentError


@dataclass(frozen=True, kw_only=True)
class Credentials:
    """Settings for TLS and tokens.

    A setting that is None comes from the environment variable of its name: $CROUPIER_TLS_CA and so
    on. The object holds only paths, so no secret shows in a pickle or a traceback.

    Args:
        tls_ca: A certificate authority's PEM file. The client uses TLS, and trusts the servers
            whose certificates that authority has signed.
        tls_cert, tls_key: PEM files, for mutual TLS.
        tls_server_name: The name in the servers' certificates, where that is not their address.
        token_file: A file that holds a bearer token.
    """

    tls_ca: str | os.PathLike[str] | None = None
    tls_cert: str | os.PathLike[str] | None = None
    tls_key: str | os.PathLike[str] | None = None
    tls_server_name: str | None = None
    token_file: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not os.fspath(value):
                raise InvalidArgumentError(f"{name} is empty: give a value, or None")
            if value is not None and name != "tls_server_name":
                # A worker process may have another working folder.
                object.__setattr__(self, name, os.path.abspath(value))


def native(credentials: Credentials | None) -> list[str]:
    """Returns the settings as strings, in the order of the C++ struct."""
    if not isinstance(credentials, Credentials | None):
        raise TypeError(
            f"credentials must be a croupier.Credentials, not {type(credentials).__name__}"
        )
    return [getattr(credentials, field.name, None) or "" for field in fields(Credentials)]
