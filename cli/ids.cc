// `croupier ids`, and the text ids that other commands take.

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "base/flags.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/inspect.h"
#include "cli/table.h"
#include "client/text_ids.h"

namespace croupier::cli {
namespace {

struct Flags {
  std::string source;
  std::string id_field;
  bool json = false;
};

bool IsWholeNumber(std::string_view word) {
  word = absl::StripAsciiWhitespace(word);
  if (word.starts_with('-') || word.starts_with('+')) word.remove_prefix(1);
  return !word.empty() && std::ranges::all_of(word, absl::ascii_isdigit);
}

// Returns a cell of CSV that reads back as exactly this text. So, unlike
// ingest::CsvCell, it adds nothing to text that looks like a formula.
std::string ExactCell(std::string_view text) {
  if (!text.empty() && text.find_first_of(",;|\" \t\r\n") == std::string::npos)
    return std::string(text);
  return absl::StrCat("\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
}

absl::Status PrintIds(const Client& client, const Flags& flags) {
  CROUPIER_ASSIGN_OR_RETURN(const std::string field,
                            IdFieldOf(client, flags.source, flags.id_field));
  // This notes a selection whose epochs each have only some of its samples.
  CROUPIER_RETURN_IF_ERROR(DescribeFixed(client, flags.source).status());
  const bool terminal = isatty(STDOUT_FILENO) != 0;
  auto print = [&](const std::string& line) {
    return std::cout << (terminal ? Printable(line) : line) << '\n'
               ? absl::OkStatus()
               : absl::InternalError("cannot write to standard output");
  };
  if (!flags.json) CROUPIER_RETURN_IF_ERROR(print("key," + ExactCell(field)));
  CROUPIER_RETURN_IF_ERROR(ListIds(
      client, flags.source, field,
      [&](int64_t key, std::optional<std::string_view> id) {
        return print(
            flags.json
                ? Json{{"key", key}, {"id", id ? Json(*id) : Json()}}.dump()
                : absl::StrCat(key, ",", id ? ExactCell(*id) : ""));
      }));
  if (std::cout.flush()) return absl::OkStatus();
  return absl::InternalError("cannot write to standard output");
}

}  // namespace

void AddIdFieldFlag(CLI::App& app, std::string& id_field) {
  AddText(app, "--id-field", id_field, "FIELD",
          "The text field that holds the ids [the one that plainly does]");
}

absl::StatusOr<std::optional<std::vector<int64_t>>> SpelledKeys(
    const SampleWords& given) {
  if (!given.id_field.empty() ||
      !std::ranges::all_of(given.words, IsWholeNumber))
    return std::nullopt;
  std::vector<int64_t> keys;
  for (const std::string& word : given.words) {
    if (!absl::SimpleAtoi(word, &keys.emplace_back()))
      return Invalid(Quote(word),
                     " is not a whole number of 64 bits; if it is a text id, "
                     "give --id-field");
  }
  return keys;
}

absl::StatusOr<std::vector<int64_t>> ResolveKeys(const Client& client,
                                                 const std::string& source,
                                                 const SampleWords& given) {
  CROUPIER_ASSIGN_OR_RETURN(const auto keys, SpelledKeys(given));
  if (keys) return *keys;
  v1::FindKeysRequest request;
  request.set_source(source);
  request.set_field(given.id_field);
  request.mutable_ids()->Add(given.words.begin(), given.words.end());
  CROUPIER_ASSIGN_OR_RETURN(const auto found, client.FindKeys(request));
  return std::vector<int64_t>(found.keys().begin(), found.keys().end());
}

void AddIds(CLI::App& app, const AddCommand& add) {
  const auto flags = std::make_shared<Flags>();
  CLI::App& ids =
      add(app, "ids", "List each sample's key and text id, as CSV",
          [flags](const Client& client) { return PrintIds(client, *flags); });
  AddText(ids, "SOURCE", flags->source, "", "")->required();
  AddIdFieldFlag(ids, flags->id_field);
  ids.add_flag("--json", flags->json, "Print a line of JSON for each sample");
}

}  // namespace croupier::cli
