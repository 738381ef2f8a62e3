// The parts of the module croupier._native.

#ifndef CROUPIER_PYTHON_NATIVE_BINDINGS_H_
#define CROUPIER_PYTHON_NATIVE_BINDINGS_H_

#include "python/native/calls.h"

namespace croupier::python {

// Binds the parts that need no server: cursors, seats, deals and seeds.
void BindOrder(nb::module_& module);

void BindClient(nb::module_& module);
void BindAppend(nb::module_& module);
void BindCbor(nb::module_& module);
void BindSelector(nb::module_& module);
void BindHistory(nb::module_& module);
void BindAnnotate(nb::module_& module);
void BindInspect(nb::module_& module);

}  // namespace croupier::python

#endif  // CROUPIER_PYTHON_NATIVE_BINDINGS_H_
