#include "formats/table/numbers.h"

#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>

#include <bit>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "absl/time/time.h"
#include "base/bytes.h"
#include "formats/arrow_status.h"
#include "formats/table/types.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

absl::Status TooLargeFor(v1::DType dtype) {
  return Invalid("it is too large for a ", DTypeName(dtype));
}

absl::Status Inexact(v1::DType dtype) {
  return Invalid("it does not fit ", DTypeName(dtype), " exactly");
}

// Arrow would round a float that is too large to infinity.
absl::Status CheckRoom(const ArrayPtr& floats, v1::DType dtype) {
  CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr wide,
                            Cast(floats, arrow::float64()));
  const double most =
      dtype == v1::DTYPE_FLOAT16 ? 65'504 : std::numeric_limits<float>::max();
  const std::span<const double> values = Span<double>(wide);
  for (int64_t i = 0; i < wide->length(); ++i) {
    if (std::abs(values[i]) > most && std::isfinite(values[i]) &&
        wide->IsValid(i))
      return TooLargeFor(dtype);
  }
  return absl::OkStatus();
}

// Casts with no check, and then requires that casting back gives the same.
// Arrow's own check lets any number become a bool, and refuses a large integer
// that a float holds exactly.
absl::StatusOr<ArrayPtr> ThereAndBack(const ArrayPtr& array, v1::DType dtype) {
  CROUPIER_ASSIGN_OR_RETURN(ArrayPtr there,
                            Cast(array, ArrowType(dtype), /*round=*/true));
  const auto back = Cast(there, array->type());
  if (back.ok() && (*back)->Equals(array)) return there;
  return Inexact(dtype);
}

// Converts float32 to bfloat16. With `round`, it takes the nearest value, and
// on a tie the even one.
absl::StatusOr<absl::Cord> Shorten(const ArrayPtr& floats, bool round) {
  std::string halves;
  for (int64_t i = 0; i < floats->length(); ++i) {
    const float value = floats->IsValid(i) ? Span<float>(floats)[i] : 0;
    auto bits = std::bit_cast<uint32_t>(value);
    if (bits % 0x10000 != 0) {
      if (!round) return Inexact(v1::DTYPE_BFLOAT16);
      bits =
          std::isnan(value) ? 0x7fc0'0000 : bits + 0x7fff + ((bits >> 16) & 1);
      if (std::isinf(std::bit_cast<float>(bits >> 16 << 16)))
        return TooLargeFor(v1::DTYPE_BFLOAT16);
    }
    AppendValue(static_cast<uint16_t>(bits >> 16), halves);
  }
  return absl::Cord(std::move(halves));
}

}  // namespace

absl::Cord Share(const std::shared_ptr<arrow::Buffer>& buffer, int64_t offset,
                 int64_t size) {
  if (size == 0) return {};
  return absl::MakeCordFromExternal(
      std::string_view(*buffer).substr(offset, size), [buffer] {});
}

absl::StatusOr<ArrayPtr> Ticks(const ArrayPtr& times, std::string_view unit) {
  absl::Duration tick;
  if (!absl::ParseDuration(absl::StrCat("1", unit), &tick))
    return Invalid("the timestamp unit is unknown");
  const int64_t to = absl::ToInt64Nanoseconds(tick);
  const int64_t from = TickNanos(*times->type());
  const bool narrow = times->type()->byte_width() == 4;
  arrow::Int64Builder ticks(Pool());
  CROUPIER_RETURN_IF_ERROR(FromArrow(ticks.Reserve(times->length())));
  for (int64_t i = 0; i < times->length(); ++i) {
    if (times->IsNull(i)) {
      ticks.UnsafeAppendNull();
      continue;
    }
    const int64_t count =
        narrow ? Span<int32_t>(times)[i] : Span<int64_t>(times)[i];
    int64_t value = 0;
    if (from < to ? count % (to / from) != 0
                  : __builtin_mul_overflow(count, from / to, &value))
      return Invalid("it is no whole number of ", unit,
                     " that fits an int64; choose another --timestamp-unit");
    ticks.UnsafeAppend(from < to ? count / (to / from) : value);
  }
  return Unwrap(ticks.Finish());
}

absl::StatusOr<ArrayPtr> Numbers(ArrayPtr array, v1::DType dtype) {
  const auto type = ArrowType(dtype);
  if (array->type()->Equals(type)) return array;
  const arrow::Type::type id = array->type_id();
  if (id == arrow::Type::NA)
    return Unwrap(arrow::MakeArrayOfNull(type, array->length(), Pool()));
  if (!arrow::is_numeric(id) && !arrow::is_decimal(id) &&
      id != arrow::Type::BOOL)
    return Invalid("it is ", array->type()->ToString(), " where ",
                   DTypeName(dtype), " is due");
  // Arrow converts float16 to and from the other floats alone.
  if (id == arrow::Type::HALF_FLOAT ||
      (dtype == v1::DTYPE_FLOAT16 && !arrow::is_floating(id))) {
    CROUPIER_ASSIGN_OR_RETURN(array, id == arrow::Type::HALF_FLOAT
                                         ? Cast(array, arrow::float32())
                                         : Numbers(array, v1::DTYPE_FLOAT32));
    return dtype == v1::DTYPE_FLOAT16 ? ThereAndBack(array, dtype)
                                      : Numbers(array, dtype);
  }
  if (dtype == v1::DTYPE_BOOL || (arrow::is_integer(id) && IsFloat(dtype)))
    return ThereAndBack(array, dtype);
  if (arrow::is_floating(id) && IsFloat(dtype) &&
      type->byte_width() < array->type()->byte_width())
    CROUPIER_RETURN_IF_ERROR(CheckRoom(array, dtype));
  auto cast = Cast(array, type);
  return absl::IsInvalidArgument(cast.status()) ? Inexact(dtype) : cast;
}

absl::StatusOr<absl::Cord> ElementBytes(ArrayPtr array, v1::DType own,
                                        v1::DType dtype) {
  const bool floats = arrow::is_floating(array->type_id());
  CROUPIER_ASSIGN_OR_RETURN(array, Numbers(array, dtype));
  if (dtype == v1::DTYPE_BFLOAT16)
    return Shorten(array, floats && own != dtype);
  if (dtype == v1::DTYPE_BOOL) {
    CROUPIER_ASSIGN_OR_RETURN(array, Cast(array, arrow::uint8()));
  }
  const int64_t width = DTypeBytes(dtype);
  return Share(array->data()->buffers[1], array->offset() * width,
               array->length() * width);
}

}  // namespace croupier::ingest
