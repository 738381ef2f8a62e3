// Ends a program that links Arrow without its libraries' exit handlers.
//
// One of Arrow's libraries sets up OpenSSL as it is loaded, so
// KeepOpenSslAtExit comes too late. Calling that from .preinit_array would be
// early enough, but jemalloc crashes there under glibc 2.28. No library may
// link this file.

#include <cstdio>
#include <cstdlib>

// Only a build with the leak sanitizer has this.
#pragma clang diagnostic ignored "-Wreserved-identifier"
extern "C" [[gnu::weak]] void __lsan_do_leak_check();

namespace croupier {
namespace {

void End(int status, void* /*unused*/) {
  std::fflush(nullptr);
  if (__lsan_do_leak_check != nullptr) __lsan_do_leak_check();
  std::_Exit(status);
}

// Handlers run in reverse order, so this one runs before any that a library has
// added while it was loaded.
[[gnu::constructor]] void RunAtLoad() { on_exit(End, nullptr); }

}  // namespace
}  // namespace croupier
