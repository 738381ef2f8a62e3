// Schemas and samples as plain Python values. croupier/_native.pyi has their
// shapes.

#ifndef CROUPIER_PYTHON_NATIVE_CONVERT_H_
#define CROUPIER_PYTHON_NATIVE_CONVERT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/batch.h"
#include "proto/croupier.pb.h"
#include "python/native/calls.h"

namespace croupier::python {

nb::tuple ToPython(const v1::Schema& schema);
v1::Field FieldFromPython(nb::handle field);

// Returns NumPy arrays that share the samples' memory, and keep that memory
// alive.
nb::tuple ToPython(const SampleSet& samples);
nb::tuple ToPython(const Batch& batch);

// Returns a NumPy array that owns the numbers.
nb::object ToPython(std::vector<int64_t> numbers);
nb::object ToPython(std::vector<float> numbers);

std::string ToJson(const google::protobuf::Message& message);
void ParseJson(const std::string& json, google::protobuf::Message& message);

template <typename Message>
Message FromJson(const std::string& json) {
  Message message;
  ParseJson(json, message);
  return message;
}

// The fields to read. nullopt means every field.
using FieldNames = std::optional<std::vector<std::string>>;
v1::Columns ColumnsOf(const FieldNames& fields, bool keys_only = false);

}  // namespace croupier::python

#endif  // CROUPIER_PYTHON_NATIVE_CONVERT_H_
