#include "formats/save/cbor_strings.h"

#include <cstdint>

namespace croupier::ingest {

// Every item starts with a head, and only a string has contents of its own. So
// one pass over the heads finds the strings, however deeply they are nested.
std::vector<std::string_view> CborByteStrings(std::string_view cbor,
                                              size_t most) {
  constexpr int kBytes = 2;
  constexpr int kText = 3;
  std::vector<std::string_view> strings;
  while (!cbor.empty() && strings.size() < most) {
    const int type = static_cast<uint8_t>(cbor[0]) >> 5;
    uint64_t argument = static_cast<uint8_t>(cbor[0]) & 31;
    cbor.remove_prefix(1);
    const bool is_string = type == kBytes || type == kText;
    // This starts or ends a list or a map whose length is not given.
    if (argument == 31 && !is_string) continue;
    if (argument > 27) break;
    if (argument >= 24) {
      const size_t size = size_t{1} << (argument - 24);
      if (size > cbor.size()) break;
      argument = 0;
      for (const char byte : cbor.substr(0, size))
        argument = argument << 8 | static_cast<uint8_t>(byte);
      cbor.remove_prefix(size);
    }
    if (!is_string) continue;
    if (argument > cbor.size()) break;
    if (type == kBytes) strings.push_back(cbor.substr(0, argument));
    cbor.remove_prefix(argument);
  }
  return strings;
}

}  // namespace croupier::ingest
