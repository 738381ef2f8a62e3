#include "python/native/calls.h"

#include <unistd.h>

#include "absl/cleanup/cleanup.h"

namespace croupier::python {
namespace {

void RunSignalHandlers() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace

void Check(const absl::Status& status) {
  if (status.ok()) return;
  const nb::object error =
      nb::module_::import_("croupier.errors")
          .attr("_from_status")(
              absl::StatusCodeToString(status.code()).c_str(),
              nb::bytes(status.message().data(), status.message().size()));
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

Unlocked::Unlocked(std::exception_ptr& raised)
    : raised_(raised),
      interrupts_([this] { return !Locked(RunSignalHandlers); }),
      state_(PyEval_SaveThread()) {}

Unlocked::~Unlocked() { Acquire(); }

// An interpreter that is exiting ends a daemon thread here by unwinding its
// stack, which would abort the process on reaching a destructor. Such a thread
// is parked for ever instead.
void Unlocked::Acquire() {
  absl::Cleanup park = [] {
    while (true) pause();
  };
  PyEval_RestoreThread(state_);
  std::move(park).Cancel();
}

bool Unlocked::Locked(absl::FunctionRef<void()> work) {
  if (raised_) return false;
  Acquire();
  try {
    work();
  } catch (const std::exception&) {
    raised_ = std::current_exception();
  }
  state_ = PyEval_SaveThread();
  return !raised_;
}

}  // namespace croupier::python
