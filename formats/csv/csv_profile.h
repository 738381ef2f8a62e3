// Deciding a column's type from every one of its cells.

#ifndef CROUPIER_FORMATS_CSV_CSV_PROFILE_H_
#define CROUPIER_FORMATS_CSV_CSV_PROFILE_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "formats/cells.h"

namespace croupier::ingest {

// A cell, for messages.
struct CellPlace {
  const std::string* file = nullptr;
  int64_t row = 0;
  std::string_view column;
  std::string_view text;

  // As in `row 7, column "age" has "x"`.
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

class ColumnProfile {
 public:
  // `decimal_mark` is the one that the user has given, if any.
  void Add(const CellPlace& cell, char delimiter,
           std::optional<char> decimal_mark);

  bool has_missing() const { return missing_ > 0; }
  bool unseen() const { return cells_ + missing_ == 0; }
  bool all_empty() const { return !any_filled_; }
  // Whether every number is one that ParseNumber gives an integer for.
  bool whole(char decimal_mark) const {
    return !readings_[decimal_mark == ','].fraction;
  }

  // The decimal mark that some cell proves.
  std::optional<char> ProvenMark() const;

  // `elsewhere` is the mark that other columns prove. Fails where it matters
  // and nothing settles it.
  absl::StatusOr<char> Mark(std::optional<char> elsewhere) const;

  // Fails for numbers with a little text among them, which is rarely meant.
  absl::StatusOr<CellType> Type(char decimal_mark) const;

 private:
  // The column with one decimal mark.
  struct Reading {
    int64_t numbers = 0;
    bool real = false;
    bool code = false;
    bool fraction = false;
    // The first cell that is no number.
    std::string stray;
  };

  int64_t cells_ = 0;
  int64_t missing_ = 0;
  int64_t bools_ = 0;
  bool any_filled_ = false;
  bool comma_expected_ = false;
  std::optional<char> given_mark_;
  // With a point, and with a comma.
  std::array<Reading, 2> readings_;
  // The first cell whose meaning rests on a guess.
  std::string doubtful_;
};

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_CSV_CSV_PROFILE_H_
