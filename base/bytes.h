// Numbers as raw bytes, and a little arithmetic on sizes.

#ifndef CROUPIER_BASE_BYTES_H_
#define CROUPIER_BASE_BYTES_H_

#include <bit>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <string>
#include <string_view>

namespace croupier {

static_assert(std::endian::native == std::endian::little,
              "the wire and disk formats are copied as they lie in memory");

// Returns element `index` of an array of T that need not be aligned.
template <typename T>
T Load(const char* data, int64_t index = 0) {
  T value;
  std::memcpy(static_cast<void*>(&value), data + index * int64_t{sizeof(T)},
              sizeof(T));
  return value;
}

template <typename T>
void AppendValue(const T& value, std::string& out) {
  out.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

// A view of a contiguous container's memory.
template <typename Container>
std::string_view AsBytes(const Container& values) {
  return {reinterpret_cast<const char*>(std::data(values)),
          std::size(values) * sizeof(*std::data(values))};
}

// Divides and rounds up. Requires a >= 0 and b > 0.
constexpr int64_t CeilDiv(int64_t a, int64_t b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

}  // namespace croupier

#endif  // CROUPIER_BASE_BYTES_H_
