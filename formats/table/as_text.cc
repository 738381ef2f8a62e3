#include "formats/table/as_text.h"

#include <arrow/array/builder_binary.h>

#include <nlohmann/json.hpp>
#include <string>

#include "formats/arrow_status.h"
#include "formats/table/lists.h"
#include "formats/table/types.h"

namespace croupier::ingest {
namespace {

using Texts = arrow::LargeStringArray;

void AddQuoted(std::string_view text, std::string& out) {
  // Values that are not UTF-8 have already been refused, so nothing in them is
  // replaced.
  out += nlohmann::json(text).dump(-1, ' ', false,
                                   nlohmann::json::error_handler_t::replace);
}

std::string_view JsonAt(const ArrayPtr& json, int64_t i) {
  return json->IsNull(i) ? "null" : static_cast<const Texts&>(*json).GetView(i);
}

absl::StatusOr<ArrayPtr> Scalars(const ArrayPtr& array) {
  if (IsBytes(*array->type())) {
    CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr bytes,
                              Cast(array, arrow::large_binary()));
    return Unwrap(bytes->View(arrow::large_utf8()));
  }
  if (array->type_id() != arrow::Type::TIMESTAMP)
    return Cast(array, arrow::large_utf8());
  // Timestamps are written in UTC, which needs no database of time zones.
  const auto& type = static_cast<const arrow::TimestampType&>(*array->type());
  CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr utc,
                            Unwrap(array->View(arrow::timestamp(type.unit()))));
  CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr texts,
                            Cast(utc, arrow::large_utf8()));
  return BuildStrings(*texts, [&](int64_t row, std::string& out) {
    absl::StrAppend(&out, JsonAt(texts, row),
                    type.timezone().empty() ? "" : "Z");
  });
}

absl::StatusOr<ArrayPtr> AsJson(ArrayPtr array);

absl::StatusOr<ArrayPtr> Objects(const arrow::StructArray& structs) {
  std::vector<ArrayPtr> parts;
  for (const ArrayPtr& part : structs.fields()) {
    CROUPIER_ASSIGN_OR_RETURN(parts.emplace_back(), AsJson(part));
  }
  return BuildStrings(structs, [&](int64_t row, std::string& out) {
    out += '{';
    for (int i = 0; i < structs.num_fields(); ++i) {
      if (i > 0) out += ',';
      AddQuoted(structs.type()->field(i)->name(), out);
      absl::StrAppend(&out, ":", JsonAt(parts[i], row));
    }
    out += '}';
  });
}

template <typename Lists>
absl::StatusOr<ArrayPtr> Arrays(const Lists& lists) {
  // Find the range of items by hand, since Flatten would refuse a map's type.
  int64_t begin = INT64_MAX;
  int64_t end = 0;
  for (int64_t row = 0; row < lists.length(); ++row) {
    if (lists.IsNull(row)) continue;
    begin = std::min<int64_t>(begin, lists.value_offset(row));
    end = std::max<int64_t>(end,
                            lists.value_offset(row) + lists.value_length(row));
  }
  begin = std::min(begin, end);
  CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr items,
                            AsJson(lists.values()->Slice(begin, end - begin)));
  return BuildStrings(lists, [&](int64_t row, std::string& out) {
    out += '[';
    for (int64_t i = 0; i < lists.value_length(row); ++i)
      absl::StrAppend(&out, i > 0 ? "," : "",
                      JsonAt(items, lists.value_offset(row) - begin + i));
    out += ']';
  });
}

absl::StatusOr<ArrayPtr> AsJson(ArrayPtr array) {
  CROUPIER_ASSIGN_OR_RETURN(array, Bare(array));
  const arrow::DataType& type = *array->type();
  if (type.id() == arrow::Type::STRUCT)
    return Objects(static_cast<const arrow::StructArray&>(*array));
  if (IsList(type) || type.id() == arrow::Type::MAP)
    return VisitList(*array, [](const auto& lists) { return Arrays(lists); });
  if (IsBytes(type) && array->null_count() < array->length())
    return Invalid(
        "it has bytes inside a list or a struct, which JSON cannot hold");
  CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr texts, Scalars(array));
  CROUPIER_RETURN_IF_ERROR(FromArrow(texts->ValidateFull()));
  const bool plain = arrow::is_numeric(type.id()) ||
                     arrow::is_decimal(type.id()) ||
                     type.id() == arrow::Type::BOOL;
  return BuildStrings(*texts, [&](int64_t row, std::string& out) {
    const std::string_view text = JsonAt(texts, row);
    // JSON has no NaN or infinity, so those values are quoted.
    if (plain && !text.ends_with("nan") && !text.ends_with("inf")) {
      out += text;
    } else {
      AddQuoted(text, out);
    }
  });
}

}  // namespace

absl::StatusOr<ArrayPtr> BuildStrings(
    const arrow::Array& array,
    absl::FunctionRef<void(int64_t, std::string&)> write) {
  arrow::LargeStringBuilder texts(Pool());
  std::string text;
  for (int64_t i = 0; i < array.length(); ++i) {
    text.clear();
    if (!array.IsNull(i)) write(i, text);
    CROUPIER_RETURN_IF_ERROR(
        FromArrow(array.IsNull(i) ? texts.AppendNull() : texts.Append(text)));
  }
  return Unwrap(texts.Finish());
}

absl::StatusOr<ArrayPtr> AsText(const ArrayPtr& array) {
  CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr bare, Bare(array));
  return arrow::is_nested(bare->type_id()) ? AsJson(bare) : Scalars(bare);
}

bool SpellsJson(const ArrayPtr& array) {
  const ArrayPtr texts = AsText(array).value_or(nullptr);
  if (texts == nullptr) return false;
  for (int64_t row = 0; row < texts->length(); ++row) {
    if (texts->IsNull(row)) continue;
    const std::string_view text = JsonAt(texts, row);
    const size_t first = text.find_first_not_of(" \t\r\n");
    // The library would take a zero byte for the end.
    if (first != text.find_first_of("[{") ||
        text.find('\0') != std::string_view::npos ||
        !nlohmann::json::accept(text))
      return false;
  }
  return true;
}

}  // namespace croupier::ingest
