// For a program that links Arrow. One of Arrow's libraries sets up OpenSSL as
// it is loaded, which is before the constructor in openssl_exit.cc runs. Only a
// program can have code run before its libraries', so no library may link this.

#include "base/openssl_exit.h"

namespace croupier {
namespace {

[[gnu::used,
  gnu::section(".preinit_array")]] bool (*run_first)() = KeepOpenSslAtExit;

}  // namespace
}  // namespace croupier
