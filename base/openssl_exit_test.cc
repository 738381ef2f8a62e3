#include "base/openssl_exit.h"

#include <openssl/crypto.h>

#include <cstdlib>

#include "base/testing.h"

namespace croupier {
namespace {

// It does not call KeepOpenSslAtExit, since linking it must be enough.
[[noreturn]] void UseOpenSslAndExit() {
  OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CRYPTO_STRINGS, nullptr);
  // OpenSSL calls this when it starts to free its state.
  OPENSSL_atexit([] { std::_Exit(1); });
  std::exit(0);
}

TEST(OpenSslExitDeathTest, ExitingFreesNothingOfOpenSsl) {
  EXPECT_EXIT(UseOpenSslAndExit(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace croupier
