#include "base/openssl_exit.h"

#include <openssl/crypto.h>

namespace croupier {

bool KeepOpenSslAtExit() {
  return OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr) == 1;
}

namespace {

[[gnu::constructor]] void RunAtLoad() { KeepOpenSslAtExit(); }

}  // namespace
}  // namespace croupier
