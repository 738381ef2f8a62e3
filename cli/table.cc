#include "cli/table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"

namespace croupier::cli {

double Widen(float value) {
  std::array<char, 32> text;
  const char* end = std::to_chars(text.begin(), text.end(), value).ptr;
  double wide = value;
  std::from_chars(text.begin(), end, wide);
  return wide;
}

std::string Printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text[0]);
    const std::string_view letter =
        text.substr(0, std::max(std::countl_one(lead), 1));
    uint32_t code = lead & (0x7F >> std::countl_one(lead));
    for (const char byte : letter.substr(1)) code = code << 6 | (byte & 0x3F);
    if (code < 0x20 || (code >= 0x7F && code <= 0x9F) ||
        (code >= 0x202A && code <= 0x202E) ||
        (code >= 0x2066 && code <= 0x2069)) {
      absl::StrAppendFormat(&shown, "\\u%04x", code);
    } else {
      shown += letter;
    }
    text.remove_prefix(letter.size());
  }
  return shown;
}

void PrintTable(const Table& table) {
  std::vector<size_t> widths(table[0].size());
  for (const auto& row : table) {
    for (size_t i = 0; i + 1 < row.size(); ++i) {
      widths[i] = std::max(widths[i], row[i].size() + 2);
    }
  }
  for (const auto& row : table) {
    for (size_t i = 0; i < row.size(); ++i) {
      std::cout << absl::StrFormat("%-*s", static_cast<int>(widths[i]), row[i]);
    }
    std::cout << '\n';
  }
}

void PrintList(const Json& list, bool json, std::string_view if_empty) {
  if (json) {
    std::cout << list.dump() << '\n';
    return;
  }
  if (list.empty()) {
    std::cerr << if_empty << '\n';
    return;
  }
  Table table(1);
  for (const auto& [key, value] : list[0].items()) {
    table[0].push_back(absl::AsciiStrToUpper(key));
  }
  for (const Json& object : list) {
    auto& row = table.emplace_back();
    for (const Json& value : object) {
      row.push_back(value.is_string() ? value.get<std::string>()
                                      : value.dump());
    }
  }
  PrintTable(table);
}

}  // namespace croupier::cli
