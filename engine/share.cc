#include "engine/share.h"

#include <algorithm>

#include "order/split_mix.h"

namespace croupier {

Share::Share(uint64_t own, std::span<const uint64_t> members,
             std::string_view source) {
  const uint64_t key = KeyOf(source);
  own_ = Mix(own ^ key);
  for (const uint64_t member : members) {
    if (member == own) continue;
    others_.push_back(Mix(member ^ key));
    id_ += others_.back();
  }
}

uint64_t Share::KeyOf(std::string_view source) {
  uint64_t key = 0;
  for (const unsigned char byte : source) key = SplitMix(key, byte);
  return key;
}

// Mix is a bijection, so two members never have the same score.
bool Share::Wins(int64_t partition) const {
  const uint64_t score = SplitMix(own_, partition);
  return std::ranges::all_of(others_, [&](uint64_t other) {
    return SplitMix(other, partition) < score;
  });
}

}  // namespace croupier
