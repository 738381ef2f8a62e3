// Schemas and samples as plain Python values. croupier/_native.pyi has their
// shapes.

#ifndef CROUPIER_CLIENT_PYTHON_NATIVE_CONVERT_H_
#define CROUPIER_CLIENT_PYTHON_NATIVE_CONVERT_H_

#include <cstdint>
#include <vector>

#include "client/batch.h"
#include "client/python/native/calls.h"

namespace croupier::python {

nb::tuple ToPython(const v1::Schema& schema);
v1::Schema SchemaFromPython(nb::handle schema);

// NumPy arrays that share the samples' memory, and keep it alive.
nb::tuple ToPython(const SampleSet& samples);
// Copies the arrays.
v1::Samples SamplesFromPython(nb::handle samples);

// A NumPy array that owns the numbers.
nb::object ToPython(std::vector<int64_t> numbers);

}  // namespace croupier::python

#endif  // CROUPIER_CLIENT_PYTHON_NATIVE_CONVERT_H_
