#include "engine/scattered_copy.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <cstring>

namespace croupier {
namespace {

// Shuffled rows miss the processor's cache, so they are prefetched this many
// rows ahead.
constexpr size_t kPrefetchRows = 16;
constexpr int64_t kLineBytes = 64;
// Past this many bytes, the processor sees a sequential read by itself.
constexpr int64_t kPrefetchBytes = 4 * kLineBytes;
// A smaller value gains nothing from going past the caches.
constexpr int64_t kLeastStreamedBytes = 2048;
constexpr int64_t kStreamAheadBytes = 1024;

// Copies a large value past the caches, and prefetches the start of `next`.
// Other threads may not see the copy until after EndStreaming.
void Stream(std::string_view value, [[maybe_unused]] std::string_view next,
            char* out) {
  const char* in = value.data();
  const int64_t size = std::ssize(value);
  int64_t at = 0;
#ifdef __x86_64__
  at = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(out) % kLineBytes);
  std::memcpy(out, in, at);
  for (; at + kLineBytes <= size; at += kLineBytes) {
    const int64_t ahead = at + kStreamAheadBytes;
    __builtin_prefetch(
        ahead < size ? in + ahead
                     : next.data() + std::min(ahead - size, std::ssize(next)));
    for (int64_t i = at; i < at + kLineBytes; i += sizeof(__m128i)) {
      _mm_stream_si128(
          reinterpret_cast<__m128i*>(out + i),
          _mm_loadu_si128(reinterpret_cast<const __m128i*>(in + i)));
    }
  }
#endif
  std::memcpy(out + at, in + at, size - at);
}

void EndStreaming() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

// kWidth is `width` where that is known at compile time, or else 0.
template <int64_t kWidth>
void CopySmallRows(std::span<const char* const> columns,
                   std::span<const Place> places, int64_t width, char* out) {
  if (kWidth != 0) width = kWidth;
  auto row = [&](Place place) {
    return columns[place.slot] + place.row * width;
  };
  const int64_t reach = std::min(width, kPrefetchBytes) - 1;
  for (size_t i = 0; i < places.size(); ++i, out += width) {
    if (i + kPrefetchRows < places.size()) {
      const char* ahead = row(places[i + kPrefetchRows]);
      for (int64_t at = 0; at < reach; at += kLineBytes)
        __builtin_prefetch(ahead + at);
      __builtin_prefetch(ahead + reach);
    }
    std::memcpy(out, row(places[i]), width);
  }
}

}  // namespace

void CopyRows(std::span<const char* const> columns,
              std::span<const Place> places, int64_t width, char* out,
              Use use) {
  if (width == 8) return CopySmallRows<8>(columns, places, width, out);
  if (width == 4) return CopySmallRows<4>(columns, places, width, out);
  if (use == Use::kAtOnce || width < kLeastStreamedBytes)
    return CopySmallRows<0>(columns, places, width, out);
  auto row = [&](size_t i) {
    const Place place = places[std::min(i, places.size() - 1)];
    return std::string_view(columns[place.slot] + place.row * width, width);
  };
  for (size_t i = 0; i < places.size(); ++i, out += width)
    Stream(row(i), row(i + 1), out);
  EndStreaming();
}

void CopyEach(std::span<const std::string_view> values, char* out, Use use) {
  for (size_t i = 0; i < values.size(); out += values[i++].size()) {
    if (i + kPrefetchRows < values.size())
      __builtin_prefetch(values[i + kPrefetchRows].data());
    if (use == Use::kLater && std::ssize(values[i]) >= kLeastStreamedBytes) {
      Stream(values[i], values[std::min(i + 1, values.size() - 1)], out);
    } else {
      std::ranges::copy(values[i], out);
    }
  }
  EndStreaming();
}

}  // namespace croupier
