#include "formats/readers/json_type.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>

#include "base/limits.h"
#include "base/status.h"

namespace croupier::ingest {
namespace {

using simdjson::dom::element;

template <typename Builder, typename Value>
arrow::Status AppendAs(element json, arrow::ArrayBuilder& builder) {
  Value value;
  if (json.get(value) != simdjson::SUCCESS)
    return arrow::Status::Invalid("it has changed while it was read");
  return static_cast<Builder&>(builder).Append(value);
}

}  // namespace

bool JsonType::AddScalar(element value) {
  const Kind kind = value.is_bool()     ? Kind::kBool
                    : value.is_string() ? Kind::kString
                                        : Kind::kNumber;
  if (kind_ != Kind::kUnseen && kind_ != kind) return false;
  kind_ = kind;
  constexpr int64_t kExact = int64_t{1} << 53;
  if (value.type() == simdjson::dom::element_type::INT64) {
    const int64_t number = value.get_int64().value_unsafe();
    negative_ |= number < 0;
    large_ |= number > kExact || number < -kExact;
  } else if (value.type() == simdjson::dom::element_type::UINT64) {
    large_ = huge_ = true;
  } else {
    real_ = true;
  }
  return true;
}

bool JsonType::AddNested(element value, size_t depth) {
  if (!value.is_array())
    return depth == depth_ && (value.is_number() || value.is_bool()) &&
           AddScalar(value);
  if (depth == depth_) {
    if (kind_ != Kind::kUnseen || depth > kMaxDimensions) return false;
    ++depth_;
  }
  size_t length = 0;
  const simdjson::dom::array items = value.get_array().value_unsafe();
  for (element item : items) {
    if (!AddNested(item, depth + 1)) return false;
    ++length;
  }
  if (depth == 0) return true;
  inner_lengths_.resize(depth_);
  if (inner_lengths_[depth] == 0) inner_lengths_[depth] = length + 1;
  return inner_lengths_[depth] == length + 1;
}

absl::Status JsonType::Add(element value) {
  if (value.is_null() || kind_ == Kind::kAnything) return absl::OkStatus();
  const bool arrays = depth_ > 0 || kind_ == Kind::kJson;
  if (value.is_array() && (arrays || kind_ == Kind::kUnseen)) {
    inner_lengths_.clear();
    if (kind_ != Kind::kJson && !AddNested(value, 0)) kind_ = Kind::kJson;
  } else if (arrays || value.is_array() || value.is_object() ||
             !AddScalar(value)) {
    return Invalid("earlier lines have ", arrays                   ? "arrays"
                                          : kind_ == Kind::kBool   ? "booleans"
                                          : kind_ == Kind::kNumber ? "numbers"
                                                                   : "strings");
  }
  if (kind_ != Kind::kNumber || !((real_ && large_) || (huge_ && negative_)))
    return absl::OkStatus();
  return Invalid(
      "no type of 64 bits holds both this and the earlier numbers exactly");
}

JsonType JsonType::Of(std::shared_ptr<arrow::DataType> type) {
  JsonType of;
  for (; type->id() == arrow::Type::LIST; ++of.depth_)
    type = type->field(0)->type();
  of.kind_ = type->id() == arrow::Type::NA             ? Kind::kUnseen
             : type->id() == arrow::Type::BOOL         ? Kind::kBool
             : type->id() == arrow::Type::LARGE_STRING ? Kind::kAnything
                                                       : Kind::kNumber;
  of.real_ = type->id() == arrow::Type::DOUBLE;
  of.huge_ = type->id() == arrow::Type::UINT64;
  return of;
}

std::shared_ptr<arrow::DataType> JsonType::type() const {
  if (kind_ >= Kind::kString) return arrow::large_utf8();
  std::shared_ptr<arrow::DataType> type = kind_ == Kind::kUnseen ? arrow::null()
                                          : kind_ == Kind::kBool
                                              ? arrow::boolean()
                                          : real_ ? arrow::float64()
                                          : huge_ ? arrow::uint64()
                                                  : arrow::int64();
  for (size_t i = 0; i < depth_; ++i) type = arrow::list(type);
  return type;
}

arrow::Status JsonType::Append(element value, arrow::ArrayBuilder& builder,
                               size_t depth) const {
  if (value.is_null()) return builder.AppendNull();
  if (kind_ >= Kind::kString) {
    if (value.is_string())
      return AppendAs<arrow::LargeStringBuilder, std::string_view>(value,
                                                                   builder);
    return static_cast<arrow::LargeStringBuilder&>(builder).Append(
        simdjson::minify(value));
  }
  if (depth < depth_ && value.is_array()) {
    auto& lists = static_cast<arrow::ListBuilder&>(builder);
    ARROW_RETURN_NOT_OK(lists.Append());
    const simdjson::dom::array items = value.get_array().value_unsafe();
    for (element item : items)
      ARROW_RETURN_NOT_OK(Append(item, *lists.value_builder(), depth + 1));
    return arrow::Status::OK();
  }
  if (depth < depth_ || kind_ == Kind::kUnseen)
    return arrow::Status::Invalid("it has changed while it was read");
  if (kind_ == Kind::kBool)
    return AppendAs<arrow::BooleanBuilder, bool>(value, builder);
  if (real_) return AppendAs<arrow::DoubleBuilder, double>(value, builder);
  if (huge_) return AppendAs<arrow::UInt64Builder, uint64_t>(value, builder);
  return AppendAs<arrow::Int64Builder, int64_t>(value, builder);
}

}  // namespace croupier::ingest
