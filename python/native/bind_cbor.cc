// The values of a CBOR field as Python's objects.

#include <nanobind/stl/string.h>

#include <nlohmann/json.hpp>
#include <string>

#include "python/native/bindings.h"

namespace croupier::python {
namespace {

using Value = nlohmann::ordered_json;

nb::object ObjectOf(const Value& value) {
  if (value.is_array()) {
    nb::list items;
    for (const Value& item : value) items.append(ObjectOf(item));
    return items;
  }
  if (value.is_object()) {
    nb::dict members;
    for (const auto& [name, member] : value.items())
      members[nb::cast(name)] = ObjectOf(member);
    return members;
  }
  if (value.is_binary())
    return nb::bytes(value.get_binary().data(), value.get_binary().size());
  if (value.is_string()) return nb::cast(value.get_ref<const std::string&>());
  if (value.is_boolean()) return nb::bool_(value.get<bool>());
  if (value.is_number_unsigned()) return nb::int_(value.get<uint64_t>());
  if (value.is_number_integer()) return nb::int_(value.get<int64_t>());
  if (value.is_number_float()) return nb::float_(value.get<double>());
  return nb::none();
}

}  // namespace

void BindCbor(nb::module_& module) {
  module.def("from_cbor", [](const nb::bytes& data) {
    const Value value =
        Value::from_cbor(data.c_str(), data.c_str() + data.size(),
                         /*strict=*/true, /*allow_exceptions=*/false);
    if (value.is_discarded())
      Check(absl::DataLossError("a value of a cbor field is no CBOR"));
    return ObjectOf(value);
  });
}

}  // namespace croupier::python
