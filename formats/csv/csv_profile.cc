#include "formats/csv/csv_profile.h"

#include "absl/strings/match.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier::ingest {
namespace {

std::string Locate(const CellPlace& cell) {
  return absl::StrCat(Quote(*cell.file), ": ", cell.Describe());
}

bool ChangesAsFloat(const Number& number) {
  if (number.zero_padded) return true;
  if (!number.digits_only) return false;
  return !number.integer ||
         static_cast<long double>(*number.integer) != number.real;
}

}  // namespace

std::string CellPlace::Describe() const {
  return absl::StrCat("row ", row, ", column ", Quote(column), " has ",
                      Quote(text.substr(0, 60)));
}

void ColumnProfile::Add(const CellPlace& cell, char delimiter,
                        std::optional<char> decimal_mark) {
  given_mark_ = decimal_mark;
  any_filled_ = any_filled_ || !Trim(cell.text).empty();
  if (IsMissing(cell.text)) {
    ++missing_;
    any_empty_ |= cell.text.empty();
    return;
  }
  ++cells_;
  const bool marked = cell.text.find_first_of(".,") != std::string_view::npos;
  const std::optional<Number> point = ParseNumber(cell.text, '.');
  const std::optional<Number> comma =
      marked ? ParseNumber(cell.text, ',') : point;
  if (!point && ParseBool(cell.text)) ++bools_;
  for (int i = 0; i < 2; ++i) {
    const std::optional<Number>& number = i == 0 ? point : comma;
    Reading& reading = readings_[i];
    if (!number) {
      if (reading.stray.empty()) reading.stray = Locate(cell);
      continue;
    }
    ++reading.numbers;
    reading.real |= !number->digits_only;
    reading.code |=
        number->zero_padded || (number->digits_only && !number->integer);
    reading.fraction |= !number->integer;
    if (reading.changed.empty() && ChangesAsFloat(*number))
      reading.changed = Locate(cell);
  }

  // Only a semicolon as the delimiter suggests a decimal comma. In such a file
  // "1.234" has two meanings, and in any other file "1,5" may as well be a
  // list.
  const bool doubtful = delimiter == ';'
                            ? marked && point && comma
                            : comma && absl::StrContains(cell.text, ',');
  if (doubtful && doubtful_.empty()) doubtful_ = Locate(cell);
  comma_expected_ |= delimiter == ';';
}

std::optional<char> ColumnProfile::ProvenMark() const {
  const bool point = readings_[0].numbers == cells_;
  const bool comma = readings_[1].numbers == cells_;
  if (point == comma || (comma && !comma_expected_)) return std::nullopt;
  return point ? '.' : ',';
}

absl::StatusOr<char> ColumnProfile::Mark(std::optional<char> elsewhere) const {
  if (given_mark_) return *given_mark_;
  if (const std::optional<char> proven = ProvenMark()) return *proven;
  if (readings_[1].numbers < cells_) {
    return comma_expected_ && readings_[1].numbers > readings_[0].numbers ? ','
                                                                          : '.';
  }
  if (doubtful_.empty()) return '.';
  if (elsewhere && readings_[0].numbers == cells_) return *elsewhere;
  return Invalid(
      doubtful_,
      ", which can be read in more than one way: give --decimal-mark "
      "as . or , or keep the column as text with --text-column");
}

absl::StatusOr<CellType> ColumnProfile::Type(char decimal_mark) const {
  const Reading& reading = readings_[decimal_mark == ','];
  if (cells_ == 0) return CellType::kMissing;
  if (bools_ == cells_) return CellType::kBool;
  if (reading.numbers == cells_) {
    if (reading.real) return CellType::kReal;
    return reading.code ? CellType::kCode : CellType::kInteger;
  }
  if (2 * reading.numbers < cells_) return CellType::kText;
  return Invalid(reading.stray,
                 ", but most of the column is numbers: correct it, or keep the "
                 "column as text with --text-column");
}

}  // namespace croupier::ingest
