#include "formats/readers/json_array.h"

#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/cells.h"
#include "formats/files/lines.h"

namespace croupier::ingest {
namespace {

// Finds the commas between an array's items, and its closing bracket.
class Scanner {
 public:
  // Goes on from `at` to the next of them, and returns whether `text` has one.
  bool Find(std::string_view text, size_t& at) {
    for (; at < text.size(); ++at) {
      const char c = text[at];
      if (in_string_) {
        if (c == '\\') ++at;
        in_string_ = c != '"';
      } else if (c == '"') {
        in_string_ = true;
      } else if (depth_ == 0 && (c == ',' || c == ']')) {
        return true;
      } else if (c == '{' || c == '[') {
        ++depth_;
      } else if (c == '}' || c == ']') {
        --depth_;
      }
    }
    return false;
  }

 private:
  int64_t depth_ = 0;
  bool in_string_ = false;
};

absl::Status CheckNothingFollows(InputFile& file, std::string rest) {
  for (int64_t read = 1; read > 0;) {
    if (!Trim(rest).empty())
      return Invalid(
          "the file goes on after its array; each line of JSON Lines must be "
          "an object");
    rest.clear();
    CROUPIER_ASSIGN_OR_RETURN(read, file.Read(kMiB, rest));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ForEachItem(InputFile& file,
                         absl::FunctionRef<absl::StatusOr<bool>(
                             std::string_view item, int64_t number)>
                             visit,
                         std::string start) {
  std::string text = std::move(start);
  text.erase(0, text.find('[') + 1);
  Scanner scanner;
  int64_t number = 1;
  for (size_t at = 0;;) {
    CROUPIER_ASSIGN_OR_RETURN(const int64_t read, file.Read(kMiB, text));
    text.reserve(text.size() + kLinePadding);
    size_t begin = 0;
    for (; scanner.Find(text, at); begin = ++at, ++number) {
      const std::string_view item =
          Trim(std::string_view(text).substr(begin, at - begin));
      const bool last = text[at] == ']';
      if (item.empty() && !(last && number == 1))
        return Invalid("item ", number,
                       " is missing: there is a comma too many");
      CROUPIER_ASSIGN_OR_RETURN(const bool more, visit(item, number));
      if (!more) return absl::OkStatus();
      if (last) return CheckNothingFollows(file, text.substr(at + 1));
    }
    text.erase(0, begin);
    at -= begin;
    if (read < kMiB)
      return Invalid(
          "the array does not end: it is truncated or damaged from item ",
          number, " on");
    if (std::ssize(text) >= kMaxSampleBytes)
      return OverLimit("item ", number, " is longer than the limit of ",
                       FormatBytes(kMaxSampleBytes));
  }
}

}  // namespace croupier::ingest
