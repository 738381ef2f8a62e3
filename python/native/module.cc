#include "absl/log/initialize.h"
#include "base/version.h"
#include "python/native/bindings.h"

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares it.
NB_MODULE(_native, module) {
  // Daemon threads and forked children leave objects alive at exit.
  nanobind::set_leak_warnings(false);
  absl::InitializeLog();
  module.attr("version") = croupier::kVersion;
  croupier::python::BindOrder(module);
  croupier::python::BindClient(module);
  croupier::python::BindAppend(module);
  croupier::python::BindCbor(module);
  croupier::python::BindSelector(module);
  croupier::python::BindHistory(module);
  croupier::python::BindAnnotate(module);
  croupier::python::BindInspect(module);
}
