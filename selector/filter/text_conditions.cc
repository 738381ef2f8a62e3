#include "selector/filter/text_conditions.h"

#include <cstring>
#include <iterator>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"

namespace croupier::filter {
namespace {

// Up to this many comparisons are faster than a lookup in a set.
constexpr size_t kMostUnhashed = 3;

std::string_view TextOf(const Texts& texts, const Stretch& rows, int64_t i) {
  const Chunk& chunk = rows.chunks[texts.spec.id];
  const int64_t row = rows.first + i;
  if (!texts.names)
    return {chunk.values + chunk.Offset(texts.spec, row),
            chunk.values + chunk.Offset(texts.spec, row + 1)};
  const auto label = Load<uint64_t>(chunk.values, row);
  if (label >= texts.names->size()) return "";
  return (*texts.names)[label];
}

template <typename Test>
ConditionPtr EachText(const Texts& texts, Test test) {
  return ConditionOf(
      [texts, test = std::move(test)](const Stretch& rows, Mask& mask) {
        NarrowKeptBy(rows.count, mask,
                     [&](int64_t i) { return test(TextOf(texts, rows, i)); });
      });
}

// Compares a field with a text of at most 8 bytes as one word. That needs no
// branch, where short values such as codes would make a branch unpredictable.
ConditionPtr EqualsShort(const Texts& texts, const std::string& text) {
  const auto size = static_cast<uint32_t>(text.size());
  uint64_t word = 0;
  uint64_t bits = 0;
  std::memcpy(&word, text.data(), size);
  std::memset(&bits, 0xff, size);
  return ConditionOf([=](const Stretch& rows, Mask& mask) {
    const Chunk& chunk = rows.chunks[texts.spec.id];
    // A word that starts near the end of the values would reach beyond them.
    if (chunk.Offset(texts.spec, rows.first + rows.count) + 8 >
        chunk.Offset(texts.spec, rows.size)) {
      NarrowKeptBy(rows.count, mask,
                   [&](int64_t i) { return TextOf(texts, rows, i) == text; });
      return;
    }
    NarrowBy(
        rows.count, mask,
        [size, word, bits, values = chunk.values,
         ends = chunk.ends + 4 * rows.first,
         end = static_cast<uint32_t>(chunk.Offset(texts.spec, rows.first))](
            int64_t i) mutable {
          const uint32_t start = std::exchange(end, Load<uint32_t>(ends, i));
          return (((Load<uint64_t>(values + start) & bits) ^ word) |
                  ((end - start) ^ size)) == 0;
        });
  });
}

}  // namespace

ConditionPtr Compare(const Texts& left, Relation relation, std::string right) {
  if (relation != Relation::kEqual)
    return EachText(
        left, [relation, right = std::move(right)](std::string_view text) {
          return Holds(relation, text <=> right);
        });
  if (!left.names && right.size() <= sizeof(uint64_t))
    return EqualsShort(left, right);
  return EachText(left, [right = std::move(right)](std::string_view text) {
    return text == right;
  });
}

ConditionPtr Compare(const Texts& left, Relation relation, const Texts& right) {
  return ConditionOf([=](const Stretch& rows, Mask& mask) {
    NarrowKeptBy(rows.count, mask, [&](int64_t i) {
      return Holds(relation, TextOf(left, rows, i) <=> TextOf(right, rows, i));
    });
  });
}

ConditionPtr Among(const Texts& left, std::vector<std::string> list) {
  if (list.size() > kMostUnhashed) {
    absl::flat_hash_set<std::string> set(std::make_move_iterator(list.begin()),
                                         std::make_move_iterator(list.end()));
    return EachText(left, [set = std::move(set)](std::string_view text) {
      return set.contains(text);
    });
  }
  std::vector<ConditionPtr> parts;
  parts.reserve(list.size());
  for (std::string& text : list)
    parts.push_back(Compare(left, Relation::kEqual, std::move(text)));
  return AnyOf(std::move(parts));
}

ConditionPtr Like(const Texts& left, Pattern pattern) {
  return EachText(left, [pattern = std::move(pattern)](std::string_view text) {
    return pattern.Matches(text);
  });
}

}  // namespace croupier::filter
