// Deciding a column's type from every one of its cells.

#ifndef CROUPIER_FORMATS_CSV_CSV_PROFILE_H_
#define CROUPIER_FORMATS_CSV_CSV_PROFILE_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "formats/cells.h"

namespace croupier::ingest {

// A cell and its location, for use in messages.
struct CellPlace {
  const std::string* file = nullptr;
  int64_t row = 0;
  std::string_view column;
  std::string_view text;

  // Describes the cell, as in `row 7, column "age" has "x"`.
  std::string Describe() const;
};

enum class CellType : uint8_t {
  kMissing,
  kBool,
  kInteger,
  // Digits that an int64 would change: zero-padded, or too many.
  kCode,
  kReal,
  kText,
};

// Gathers what the cells of one column show about its type and decimal mark.
class ColumnProfile {
 public:
  // `decimal_mark` is the one that the user has given, if any.
  void Add(const CellPlace& cell, char delimiter,
           std::optional<char> decimal_mark);

  bool has_missing() const { return missing_ > 0; }
  bool has_empty() const { return any_empty_; }
  bool unseen() const { return cells_ + missing_ == 0; }
  bool all_empty() const { return !any_filled_; }
  // Whether every number is one that ParseNumber gives an integer for.
  bool whole(char decimal_mark) const {
    return !readings_[decimal_mark == ','].fraction;
  }

  // Describes the first number that a float64 would not give back, for its
  // leading zeros or its many digits. Empty if there is none.
  const std::string& changed(char decimal_mark) const {
    return readings_[decimal_mark == ','].changed;
  }
  // Whether most of the cells are numbers.
  bool numeric() const {
    return 2 * std::max(readings_[0].numbers, readings_[1].numbers) > cells_;
  }

  // Returns the decimal mark if the column's own cells prove which it is.
  std::optional<char> ProvenMark() const;

  // Returns the column's decimal mark. `elsewhere` is the mark that other
  // columns prove. Fails if the mark changes a value and nothing settles it.
  absl::StatusOr<char> Mark(std::optional<char> elsewhere) const;

  // Returns the column's type. Fails for numbers with a little text among them,
  // which is rarely intended.
  absl::StatusOr<CellType> Type(char decimal_mark) const;

 private:
  // What the column looks like when read with one of the decimal marks.
  struct Reading {
    int64_t numbers = 0;
    bool real = false;
    bool code = false;
    bool fraction = false;
    // Describes the first cell that is not a number.
    std::string stray;
    std::string changed;
  };

  int64_t cells_ = 0;
  int64_t missing_ = 0;
  int64_t bools_ = 0;
  bool any_filled_ = false;
  bool any_empty_ = false;
  bool comma_expected_ = false;
  std::optional<char> given_mark_;
  // The reading with a decimal point, then the reading with a decimal comma.
  std::array<Reading, 2> readings_;
  // Describes the first cell whose meaning depends on guessing the decimal
  // mark.
  std::string doubtful_;
};

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_CSV_CSV_PROFILE_H_
