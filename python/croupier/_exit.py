"""Keeps the package's OpenSSL from freeing, at exit, what gRPC's threads may still be using.

This must come before `_native` is loaded, since one of Arrow's libraries then sets OpenSSL up.
"""

import ctypes
from pathlib import Path

_NO_ATEXIT = 0x80000

openssl = ctypes.CDLL(Path(__file__).with_name("_libs") / "libcroupier_crypto.so.3")
openssl.croupier_OPENSSL_init_crypto(ctypes.c_uint64(_NO_ATEXIT), None)
