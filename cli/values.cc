#include "cli/values.h"

#include <bit>
#include <cmath>

#include "absl/strings/escaping.h"
#include "base/bytes.h"
#include "samples/schema.h"

namespace croupier::cli {
namespace {

// NaN and the infinities become strings: JSON has no numbers for them, and null
// is kept for null values.
Json Real(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return value;
}

}  // namespace

Json Element(v1::DType dtype, const char* data) {
  switch (dtype) {
    case v1::DTYPE_BOOL:
      return *data != 0;
    case v1::DTYPE_INT8:
      return Load<int8_t>(data);
    case v1::DTYPE_INT16:
      return Load<int16_t>(data);
    case v1::DTYPE_INT32:
      return Load<int32_t>(data);
    case v1::DTYPE_INT64:
      return Load<int64_t>(data);
    case v1::DTYPE_FLOAT16:
      return Real(static_cast<double>(Load<_Float16>(data)));
    case v1::DTYPE_BFLOAT16:
      return Real(std::bit_cast<float>(uint32_t{Load<uint16_t>(data)} << 16));
    case v1::DTYPE_FLOAT32:
      return Real(Widen(Load<float>(data)));
    case v1::DTYPE_FLOAT64:
      return Real(Load<double>(data));
    default:
      uint64_t value = 0;
      std::memcpy(&value, data, DTypeBytes(dtype));
      return value;
  }
}

Json Value(const FieldView& view, int64_t sample) {
  const v1::Field& field = view.field();
  const std::string_view bytes = view.bytes(sample);
  if (view.is_null(sample)) return nullptr;
  if (field.kind() == v1::Field::TEXT) return bytes;
  if (field.kind() == v1::Field::BYTES) return absl::Base64Escape(bytes);
  if (IsScalar(field)) {
    return Element(field.dtype(), bytes.data());
  }
  Json elements = Json::array();
  for (size_t at = 0; at < bytes.size(); at += DTypeBytes(field.dtype())) {
    elements.push_back(Element(field.dtype(), &bytes[at]));
  }
  return elements;
}

}  // namespace croupier::cli
