// How the client's calls meet the interpreter: the GIL, signals and errors.

#ifndef CROUPIER_PYTHON_NATIVE_CALLS_H_
#define CROUPIER_PYTHON_NATIVE_CALLS_H_

#include <nanobind/nanobind.h>

#include <exception>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/interrupt.h"

namespace croupier::python {

namespace nb = nanobind;

// Raises an error as its class from croupier.errors.
void Check(const absl::Status& status);

template <typename T>
T Check(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

// Releases the GIL for the object's lifetime. Meanwhile, any wait in the client
// runs Python's signal handlers now and again, and ends if a handler raises.
class Unlocked {
 public:
  explicit Unlocked(std::exception_ptr& raised);
  ~Unlocked();

  // Runs `work` with the GIL. Returns false, and sets `raised`, if it throws.
  bool Locked(absl::FunctionRef<void()> work);

 private:
  void Acquire();

  std::exception_ptr& raised_;
  InterruptScope interrupts_;
  PyThreadState* state_;
};

// Calls `work(Unlocked&)`, and returns its value or raises its error.
template <typename Work>
auto Wait(Work work) {
  std::exception_ptr raised;
  auto result = [&] {
    Unlocked unlocked(raised);
    return work(unlocked);
  }();
  if (raised) std::rethrow_exception(raised);
  return Check(std::move(result));
}

}  // namespace croupier::python

#endif  // CROUPIER_PYTHON_NATIVE_CALLS_H_
