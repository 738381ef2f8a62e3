#include "selector/filter/parser.h"

#include <array>
#include <string>

#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "base/testing.h"

namespace croupier::filter {
namespace {

std::string Show(const Expression& test) {
  constexpr std::array kKinds = {"and", "or",   "alone", "",
                                 "in",  "like", "null"};
  constexpr std::array kRelations = {"eq", "lt", "le"};
  std::vector<std::string> parts;
  parts.reserve(test.operands.size() + test.children.size());
  for (const Operand& operand : test.operands)
    parts.push_back(absl::StrCat(operand.negative ? "-" : "",
                                 operand.length ? "#" : "",
                                 operand.token->value));
  for (const Expression& child : test.children) parts.push_back(Show(child));
  return absl::StrCat(test.negated ? "!" : "",
                      test.kind == Expression::kCompare
                          ? kRelations[static_cast<int>(test.relation)]
                          : kKinds[test.kind],
                      "(", absl::StrJoin(parts, " "), ")");
}

absl::StatusOr<std::string> Parse(std::string_view text) {
  CROUPIER_ASSIGN_OR_RETURN(const auto tokens, Tokenize(text));
  CROUPIER_ASSIGN_OR_RETURN(const Expression test, ParseTokens(tokens));
  return Show(test);
}

TEST(Parser, NotBindsMoreTightlyThanAndWhichBindsMoreTightlyThanOr) {
  EXPECT_EQ(Must(Parse("a or not b = 1 And c OR d")),
            "or(alone(a) and(!eq(b 1) alone(c)) alone(d))");
  EXPECT_EQ(Must(Parse("NOT (a OR b) AND c NOT BETWEEN 1 AND 2 AND d")),
            "and(!or(alone(a) alone(b)) !and(!lt(c 1) le(c 2)) alone(d))");
}

TEST(Parser, ReadsEachKindOfOperand) {
  EXPECT_EQ(Must(Parse(R"(x IN (-1.5e-3, + .5, 1_000, 'it''s', null,))")),
            "in(x -1.5e-3 .5 1000 it's NULL)");
  EXPECT_EQ(Must(Parse(R"(LENGTH("a""b".c) >= image.path -- why)")),
            "!lt(#a\"b.c image.path)");
  EXPECT_EQ(Must(Parse("escape NOT LIKE 'a' escape '!'")), "!like(escape a !)");
  EXPECT_EQ(Must(Parse("\"in\" IS NOT NULL")), "!null(in)");
  EXPECT_EQ(Must(Parse("length<-1")), "lt(length -1)");
}

TEST(Parser, SaysWhereAMistakeIs) {
  for (const auto& [text, place, advice] :
       std::initializer_list<std::array<std::string_view, 3>>{
           {"é = 1 b", "character 7 (`b`)", "AND, OR or the end"},
           {"a = 1 && b", "character 7 (`&& b`)", "write AND"},
           {"a = 'b", "character 5", "never closed"},
           {"a >", "character 4 (its end)", "a name or a value"},
           {"(a", "character 3", "closing bracket"},
           {"a IN [1]", "character 6", "round brackets"},
           {"a IN (1 2)", "character 9", "a comma"},
           {"a - 1 > 0", "character 3", "no arithmetic"},
           {"1 < a < 3", "character 7", "AND, OR"},
           {"a = 0x10", "character 5", "not a number"},
           {"read_csv('f') = 1", "character 1", "only function"},
           {"a; DROP TABLE some_table_or_other", "some_table_...`",
            "no meaning"},
           {" ", "", "empty"},
           {"a = '\xff'", "", "not UTF-8"}}) {
    EXPECT_TRUE(Fails(Parse(text), Code::kInvalidArgument, place, advice));
  }
}

TEST(Parser, LimitsLengthAndDepth) {
  auto nested = [](size_t depth) {
    return std::string(depth, '(') + "a" + std::string(depth, ')');
  };
  EXPECT_EQ(Must(Parse(nested(kMaxFilterDepth))), "alone(a)");
  EXPECT_TRUE(Fails(Parse("NOT " + nested(kMaxFilterDepth)),
                    Code::kInvalidArgument, "100 deep"));
  std::string longest = "a" + std::string(kMaxFilterBytes - 1, ' ');
  EXPECT_TRUE(Parse(longest).ok());
  EXPECT_TRUE(Fails(Parse(longest + " "), Code::kInvalidArgument, "1 MiB"));
}

TEST(Lexer, SpellsANameSoThatItReadsBack) {
  EXPECT_EQ(Spell("image.path"), "image.path");
  EXPECT_EQ(Spell("a b"), "\"a b\"");
  EXPECT_EQ(Spell("in"), "\"in\"");
  EXPECT_EQ(Spell("\"a\""), R"("""a""")");
}

}  // namespace
}  // namespace croupier::filter
