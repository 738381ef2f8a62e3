#include <openssl/crypto.h>

#include <cstdlib>

#include "base/testing.h"
#include "formats/files/file.h"

namespace croupier {
namespace {

[[noreturn]] void UseArrowAndExit() {
  ingest::ShutDownS3();
  // OpenSSL calls this when it starts to free its state.
  OPENSSL_atexit([] { std::_Exit(1); });
  std::exit(0);
}

TEST(ArrowExitDeathTest, ExitingFreesNothingOfOpenSsl) {
  EXPECT_EXIT(UseArrowAndExit(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace croupier
