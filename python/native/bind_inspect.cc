#include "python/native/bindings.h"

namespace croupier::python {

void BindInspect(nb::module_& /*module*/) {}

}  // namespace croupier::python
