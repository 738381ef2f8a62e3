#include "python/native/bindings.h"

namespace croupier::python {

void BindAnnotate(nb::module_& /*module*/) {}

}  // namespace croupier::python
