#include "order/packs.h"

#include <algorithm>
#include <random>
#include <set>
#include <utility>

#include "base/bytes.h"
#include "base/fingerprint.h"
#include "base/testing.h"

namespace croupier {
namespace {

// A document, and a token's place in it.
using Token = std::pair<uint32_t, uint32_t>;

std::vector<Token> TokensOf(std::span<const TokenSpan> spans) {
  std::vector<Token> tokens;
  for (const TokenSpan& span : spans) {
    EXPECT_GT(span.size, 0);
    for (uint32_t i = 0; i < span.size; ++i)
      tokens.emplace_back(span.document, span.offset + i);
  }
  return tokens;
}

// Some documents are empty, and some many packs long.
std::vector<uint32_t> Lengths(std::mt19937_64& random, int64_t length) {
  std::vector<uint32_t> lengths(random() % 30);
  for (uint32_t& one : lengths)
    one = random() % 5 == 0 ? 0
                            : random() % (length * (random() % 8 ? 1 : 9) + 1);
  return lengths;
}

TEST(Packs, HaveEveryTokenOnceAndCountWhatTheySplit) {
  std::mt19937_64 random(19);
  for (int trial = 0; trial < 600; ++trial) {
    PackRule rule = {.length = static_cast<int64_t>(1 + random() % 70),
                     .fit = trial % 2 == 0,
                     .eos = trial % 3 == 0,
                     .seed = random()};
    if (!rule.fit) rule.overlap = random() % (rule.length + 1);
    const std::vector<uint32_t> lengths = Lengths(random, rule.length);
    std::vector<Token> expected;
    std::set<uint32_t> too_long;
    for (uint32_t document = 0; document < lengths.size(); ++document) {
      const uint32_t size = lengths[document] + (rule.eos && lengths[document]);
      for (uint32_t i = 0; i < size; ++i) expected.emplace_back(document, i);
      if (size > rule.length) too_long.insert(document);
    }

    const Packs packs = FormPacks(lengths, rule, trial);
    std::vector<Token> all;
    std::set<uint32_t> split;
    for (int64_t pack = 0; pack < packs.size(); ++pack) {
      std::vector<Token> tokens = TokensOf(packs[pack]);
      ASSERT_LE(std::ssize(tokens), rule.length + rule.overlap);
      tokens.resize(std::min(std::ssize(tokens), rule.length));
      for (const TokenSpan& span : packs[pack]) {
        if (span.offset > 0) split.insert(span.document);
      }
      all.insert(all.end(), tokens.begin(), tokens.end());
    }
    for (int64_t pack = 0; !rule.fit && pack < packs.size(); ++pack) {
      const auto rest = std::span(all).subspan(pack * rule.length);
      ASSERT_TRUE(std::ranges::equal(
          TokensOf(packs[pack]),
          rest.first(std::min(std::ssize(rest), rule.length + rule.overlap))));
    }
    std::ranges::sort(all);
    ASSERT_EQ(all, expected);
    ASSERT_EQ(packs.tokens, std::ssize(expected));
    ASSERT_EQ(packs.split_documents, std::ssize(split));
    if (rule.fit) ASSERT_EQ(split, too_long);
  }
}

TEST(Packs, FitLeavesTheRoomThatAPlainBestFitDoes) {
  std::mt19937_64 random(20);
  for (const int64_t length : {1, 63, 64, 65, 4096, 4097, 20'000}) {
    std::vector<uint32_t> lengths(400);
    for (uint32_t& one : lengths) one = 1 + random() % length;
    std::multiset<int64_t> found;
    const Packs packs = FormPacks(lengths, {.length = length, .fit = true}, 0);
    for (int64_t pack = 0; pack < packs.size(); ++pack) {
      int64_t room = length;
      for (const TokenSpan& span : packs[pack]) room -= span.size;
      found.insert(room);
    }
    std::multiset<int64_t> rooms;
    std::ranges::sort(lengths, std::greater());
    for (const uint32_t size : lengths) {
      const auto best = rooms.lower_bound(size);
      rooms.insert(
          (best == rooms.end() ? length : rooms.extract(best).value()) - size);
    }
    EXPECT_EQ(found, rooms) << length;
  }
}

// If this fails, stored cursors would go on with other tokens.
TEST(Packs, Golden) {
  std::vector<uint32_t> lengths(5000);
  for (uint32_t i = 0; i < lengths.size(); ++i) lengths[i] = i * i % 331;
  Fingerprint hash;
  for (const PackRule& rule : {PackRule{128, false, 1, true, 7}, {128, true}}) {
    const Packs packs = FormPacks(lengths, rule, 3);
    hash = hash.Then(AsBytes(packs.spans)).Then(AsBytes(packs.starts));
  }
  EXPECT_EQ(hash.Hex(), "f5f5b22aa39bbf270194b4d4c5376981");
}

}  // namespace
}  // namespace croupier
