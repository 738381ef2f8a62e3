#include "selector/filter/pattern.h"

#include <array>
#include <random>
#include <span>

#include "absl/strings/str_join.h"
#include "base/testing.h"

namespace croupier::filter {
namespace {

using Characters = std::span<const std::string_view>;

bool ByDefinition(Characters pattern, Characters text) {
  if (pattern.empty()) return text.empty();
  if (pattern[0] == "%")
    return ByDefinition(pattern.subspan(1), text) ||
           (!text.empty() && ByDefinition(pattern, text.subspan(1)));
  return !text.empty() && (pattern[0] == "_" || pattern[0] == text[0]) &&
         ByDefinition(pattern.subspan(1), text.subspan(1));
}

bool Matches(std::string_view pattern, std::string_view text,
             std::string_view escape = "") {
  return Must(Pattern::Parse(pattern, escape)).Matches(text);
}

TEST(Pattern, AgreesWithTheDefinition) {
  constexpr std::array<std::string_view, 6> kAlphabet = {"a", "é", "€",
                                                         "_", "%", "%"};
  std::mt19937_64 random(1);
  auto draw = [&](size_t letters) {
    std::vector<std::string_view> drawn(random() % 7);
    for (std::string_view& one : drawn) one = kAlphabet[random() % letters];
    return drawn;
  };
  for (int i = 0; i < 20'000; ++i) {
    const auto pattern = draw(6);
    const auto text = draw(3);
    ASSERT_EQ(Matches(absl::StrJoin(pattern, ""), absl::StrJoin(text, "")),
              ByDefinition(pattern, text))
        << absl::StrJoin(pattern, "") << " " << absl::StrJoin(text, "");
  }
}

TEST(Pattern, AnEscapeMakesTheNextCharacterPlain) {
  EXPECT_TRUE(Matches("5!%!!!_", "5%!_", "!"));
  EXPECT_FALSE(Matches("5!%", "50", "!"));
  EXPECT_TRUE(Matches("é_éé%", "_é.", "é"));
  EXPECT_TRUE(Matches("a\\%", "a\\b"));
  EXPECT_TRUE(Fails(Pattern::Parse("a!", "!"), Code::kInvalidArgument, "ends"));
  EXPECT_TRUE(Fails(Pattern::Parse("a", "!!"), Code::kInvalidArgument, "one"));
}

TEST(Pattern, NeverBacktracks) {
  std::string pattern;
  for (int i = 0; i < 1000; ++i) pattern += "%a_";
  const std::string text(1 << 20, 'a');
  EXPECT_FALSE(Matches(pattern + "%b%", text));
  EXPECT_FALSE(Matches("%" + text.substr(1 << 19) + "b%", text));
  EXPECT_TRUE(Fails(Pattern::Parse("%_" + text + "%", ""),
                    Code::kInvalidArgument, "256 bytes"));
}

}  // namespace
}  // namespace croupier::filter
