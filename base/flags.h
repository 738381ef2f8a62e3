// Kinds of flag that the programs share.

#ifndef CROUPIER_BASE_FLAGS_H_
#define CROUPIER_BASE_FLAGS_H_

#include <CLI/CLI.hpp>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace croupier {

// Validates a whole number in decimal. CLI11 alone would read 010 as octal, and
// clamp a number that is too large.
template <typename T>
CLI::Validator Decimal() {
  return {[](std::string& text) -> std::string {
            T value = 0;
            if (!absl::SimpleAtoi(text, &value)) {
              return absl::StrCat(
                  "\"", text, "\" is not a whole number ",
                  std::is_signed_v<T> ? "of 64 bits" : "from 0 to 2^64-1");
            }
            text = absl::StrCat(value);
            return "";
          },
          ""};
}

template <typename Target>
CLI::Option* AddNumber(CLI::App& app, const std::string& name, Target& target,
                       const std::string& help) {
  return app.add_option(name, target, help)
      ->transform(Decimal<int64_t>())
      ->type_name("N");
}

template <typename Target>
CLI::Option* AddSeed(CLI::App& app, const std::string& name, Target& target,
                     const std::string& help) {
  return app.add_option(name, target, help)
      ->transform(Decimal<uint64_t>())
      ->type_name("N");
}

// Adds a flag that takes one real number. CLI11 alone would drop a comma, and
// so read 0,001 as 1.
template <typename Target>
CLI::Option* AddReal(CLI::App& app, const std::string& name, Target& target,
                     const std::string& help, const std::string& type = "X") {
  auto plain = [](const std::string& text) {
    double value = 0;
    return absl::SimpleAtod(text, &value)
               ? ""
               : absl::StrCat("\"", text,
                              "\" is not one plain number, such as 0.5");
  };
  return app.add_option(name, target, help)->check(plain)->type_name(type);
}

template <typename Target>
CLI::Option* AddText(CLI::App& app, const std::string& name, Target& target,
                     const std::string& type, const std::string& help) {
  // An unset shell variable must not pass for a flag that was left out.
  auto filled = [](const std::string& text) {
    return text.empty() ? "it is empty" : "";
  };
  return app.add_option(name, target, help)->type_name(type)->check(filled);
}

template <typename Target, typename Value>
void AddChoice(CLI::App& app, const std::string& name, Target& target,
               const std::vector<std::pair<std::string, Value>>& choices,
               const std::string& help) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const auto& choice : choices) names.push_back(choice.first);
  app.add_option_function<std::string>(
         name,
         [&target, choices](const std::string& text) {
           target = std::map(choices.begin(), choices.end()).at(text);
         },
         help)
      ->check(CLI::IsMember(names).description(""))
      ->type_name("{" + absl::StrJoin(names, " ") + "}");
}

}  // namespace croupier

#endif  // CROUPIER_BASE_FLAGS_H_
