#include "python/native/convert.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/ndarrayobject.h>

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/ascii.h"
#include "google/protobuf/json/json.h"
#include "samples/schema.h"

namespace croupier::python {
namespace {

template <typename T>
nb::capsule Own(T* value) {
  return {value, [](void* owned) noexcept { delete static_cast<T*>(owned); }};
}

// The view is writable, since no other batch shares any of its bytes, and torch
// warns of read-only arrays. It is made by NumPy's own call, which is several
// times as fast as nanobind's way through the buffer protocol.
nb::object View(const void* data, std::span<const npy_intp> shape, int type,
                nb::handle owner) {
  static int64_t nothing = 0;
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  nb::object array = nb::steal(
      PyArray_SimpleNewFromData(shape.size(), shape.data(), type,
                                data ? const_cast<void*>(data) : &nothing));
  if (!array.is_valid() ||
      PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(array.ptr()),
                            owner.inc_ref().ptr()) < 0)
    throw nb::python_error();
  return array;
}

template <typename T>
nb::object ViewIf(bool present, std::span<const T> values, nb::handle owner) {
  constexpr int kType = std::is_same_v<T, int64_t>   ? NPY_INT64
                        : std::is_same_v<T, int32_t> ? NPY_INT32
                        : std::is_same_v<T, float>   ? NPY_FLOAT32
                                                     : NPY_BOOL;
  const npy_intp size = std::ssize(values);
  return present ? View(values.data(), {&size, 1}, kType, owner) : nb::none();
}

int ElementType(v1::DType dtype) {
  switch (dtype) {
    case v1::DTYPE_BOOL:
      return NPY_BOOL;
    case v1::DTYPE_INT8:
      return NPY_INT8;
    case v1::DTYPE_INT16:
      return NPY_INT16;
    // NumPy has no bfloat16.
    case v1::DTYPE_BFLOAT16:
    case v1::DTYPE_UINT16:
      return NPY_UINT16;
    case v1::DTYPE_INT32:
      return NPY_INT32;
    case v1::DTYPE_UINT32:
      return NPY_UINT32;
    case v1::DTYPE_INT64:
      return NPY_INT64;
    case v1::DTYPE_UINT64:
      return NPY_UINT64;
    case v1::DTYPE_FLOAT16:
      return NPY_FLOAT16;
    case v1::DTYPE_FLOAT32:
      return NPY_FLOAT32;
    case v1::DTYPE_FLOAT64:
      return NPY_FLOAT64;
    default:
      return NPY_UINT8;
  }
}

nb::tuple FieldViews(const FieldView& view, nb::handle owner) {
  const v1::Field& field = view.field();
  absl::InlinedVector<npy_intp, 4> shape = {std::ssize(view.bytes()) /
                                            RowBytes(field)};
  shape.insert(shape.end(), field.shape().begin(), field.shape().end());
  return nb::make_tuple(
      View(view.bytes().data(), shape, ElementType(field.dtype()), owner),
      ViewIf(IsVariable(field), view.offsets(), owner),
      ViewIf(field.nullable(), view.nulls(), owner));
}

}  // namespace

nb::tuple ToPython(const v1::Schema& schema) {
  nb::list fields;
  for (const v1::Field& field : schema.fields()) {
    nb::list shape;
    if (field.kind() == v1::Field::ROWS) shape.append(nb::none());
    for (int64_t extent : field.shape()) shape.append(extent);
    fields.append(nb::make_tuple(field.name(), ValueName(field),
                                 nb::tuple(shape), field.nullable()));
  }
  return nb::make_tuple(static_cast<int>(schema.labels()), schema.timestamps(),
                        schema.weights(), schema.range(), schema.buckets(),
                        schema.has_overlap()
                            ? nb::object(nb::int_(schema.overlap()))
                            : nb::none(),
                        fields);
}

v1::Field FieldFromPython(nb::handle parts) {
  const auto name = nb::cast<std::string>(parts[0]);
  const std::string type =
      absl::AsciiStrToUpper(nb::cast<std::string>(parts[1]));
  v1::Field field = type == "TEXT" ? TextField(name) : BytesField(name);
  if (v1::DType dtype = {}; v1::DType_Parse("DTYPE_" + type, &dtype))
    field = TensorField(name, dtype);
  if (v1::Field::Encoding encoding = {};
      v1::Field::Encoding_Parse(type, &encoding))
    field = EncodedField(name, encoding);
  for (const nb::handle extent : nb::cast<nb::tuple>(parts[2])) {
    if (extent.is_none()) {
      field.set_kind(v1::Field::ROWS);
    } else {
      field.add_shape(nb::cast<int64_t>(extent));
    }
  }
  field.set_nullable(nb::cast<bool>(parts[3]));
  return field;
}

nb::tuple ToPython(const SampleSet& samples) {
  const nb::capsule owner = Own(new SampleSet(samples));
  const v1::Schema& schema = samples.schema();
  nb::list fields;
  for (int i = 0; i < schema.fields_size(); ++i) {
    fields.append(FieldViews(samples.field(i), owner));
  }
  return nb::make_tuple(
      ViewIf(true, samples.keys(), owner),
      ViewIf(HasLabels(schema), samples.labels(), owner),
      ViewIf(schema.timestamps(), samples.timestamps(), owner),
      ViewIf(schema.weights(), samples.weights(), owner), fields,
      ViewIf(schema.sources(), samples.sources(), owner));
}

nb::tuple ToPython(const Batch& batch) {
  return nb::make_tuple(
      ToPython(static_cast<const SampleSet&>(batch)), batch.step(),
      batch.global_step(), batch.position(), batch.padding(),
      batch.global_real_samples(), batch.cursor(),
      batch.schema().buckets()
          ? ToPython(std::vector(batch.bucket_offsets().begin(),
                                 batch.bucket_offsets().end()))
          : nb::none());
}

nb::object ToPython(std::vector<int64_t> numbers) {
  auto* owned = new std::vector<int64_t>(std::move(numbers));
  return ViewIf<int64_t>(true, *owned, Own(owned));
}

nb::object ToPython(std::vector<float> numbers) {
  auto* owned = new std::vector<float>(std::move(numbers));
  return ViewIf<float>(true, *owned, Own(owned));
}

std::string ToJson(const google::protobuf::Message& message) {
  std::string json;
  Check(google::protobuf::json::MessageToJsonString(
      message, &json,
      {.always_print_fields_with_no_presence = true,
       .preserve_proto_field_names = true}));
  return json;
}

void ParseJson(const std::string& json, google::protobuf::Message& message) {
  Check(google::protobuf::json::JsonStringToMessage(json, &message));
}

v1::Columns ColumnsOf(const FieldNames& fields, bool keys_only) {
  v1::Columns columns;
  if (keys_only) return columns;
  columns.set_labels(true);
  columns.set_timestamps(true);
  columns.set_weights(true);
  columns.set_all_fields(!fields);
  if (fields) columns.mutable_fields()->Add(fields->begin(), fields->end());
  return columns;
}

}  // namespace croupier::python
