// Prints how many documents a second are packed from lengths in memory, in each
// mode. The lengths come as uint32 on standard input.

#include <chrono>
#include <cstring>
#include <iostream>
#include <iterator>
#include <string>

#include "order/packs.h"

int main() {
  constexpr int64_t kLength = 2048;
  const std::string bytes(std::istreambuf_iterator<char>(std::cin), {});
  std::vector<uint32_t> lengths(bytes.size() / sizeof(uint32_t));
  std::memcpy(lengths.data(), bytes.data(), lengths.size() * sizeof(uint32_t));
  for (const bool fit : {false, true}) {
    const auto start = std::chrono::steady_clock::now();
    int64_t group = 0;
    for (auto first = lengths.begin(); first != lengths.end();) {
      auto end = first;
      for (int64_t tokens = 0; end != lengths.end() && tokens < 256 * kLength;)
        tokens += *end++;
      croupier::FormPacks({first, end}, {.length = kLength, .fit = fit},
                          group++);
      first = end;
    }
    const std::chrono::duration<double> taken =
        std::chrono::steady_clock::now() - start;
    std::cout << static_cast<double>(lengths.size()) / taken.count() << '\n';
  }
}
