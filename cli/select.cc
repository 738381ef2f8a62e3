// `croupier select`.

#include <iostream>
#include <memory>

#include "absl/strings/str_split.h"
#include "base/flags.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/csv_flags.h"
#include "formats/cells.h"
#include "formats/key_file.h"

namespace croupier::cli {
namespace {

struct SelectFlags {
  std::string dataset;
  std::string name;
  std::optional<std::string> where;
  std::string since;
  std::string until;
  std::string time_format;
  std::string unit = "s";
  std::vector<std::string> labels;
  std::string keys_file;
  std::string except_file;
  std::string id_field;
  std::string split;
  std::string split_by;
  uint64_t split_seed = 0;
  std::optional<int64_t> limit;
  std::optional<double> ratio;
  std::string balance;
  bool repeat = false;
  std::optional<double> temperature;
  std::string scores;
  v1::SelectRequest::ByScore::Draw draw = v1::SelectRequest::ByScore::TOP;
  std::optional<float> default_score;
  uint64_t seed = 0;
  bool exist_ok = false;
  ingest::Settings files = {.note = [](std::string_view text) {
    std::cerr << "note: " << text << '\n';
  }};
};

absl::StatusOr<v1::SelectRequest> RequestOf(const SelectFlags& flags) {
  v1::SelectRequest request;
  request.set_dataset(flags.dataset);
  request.set_name(flags.name);
  if (flags.where) request.set_where(*flags.where);
  auto timestamp = [&](const std::string& flag, const std::string& text) {
    return Annotate(ingest::ParseTimestamp(text, flags.time_format, flags.unit),
                    flag + " " + Quote(text));
  };
  if (!flags.since.empty()) {
    CROUPIER_ASSIGN_OR_RETURN(const int64_t since,
                              timestamp("--since", flags.since));
    request.set_since(since);
  }
  if (!flags.until.empty()) {
    CROUPIER_ASSIGN_OR_RETURN(const int64_t until,
                              timestamp("--until", flags.until));
    request.set_until(until);
  }
  for (const std::string& label : flags.labels)
    request.add_labels(ingest::Trim(label));
  if (!flags.split.empty()) {
    const std::pair<std::string, std::string> ends =
        absl::StrSplit(flags.split, absl::MaxSplits(':', 1));
    double from = 0;
    double to = 0;
    if (!absl::SimpleAtod(ends.first, &from) ||
        !absl::SimpleAtod(ends.second, &to)) {
      return Invalid("--split ", Quote(flags.split),
                     " is not FROM:TO, as in 0:0.9");
    }
    request.mutable_split()->set_from(from);
    request.mutable_split()->set_to(to);
    request.mutable_split()->set_seed(flags.split_seed);
    request.mutable_split()->set_by(flags.split_by);
  }
  request.set_only_keys(!flags.keys_file.empty());
  if (flags.limit) request.set_limit(*flags.limit);
  if (flags.ratio) request.set_ratio(*flags.ratio);
  request.set_balance_labels(flags.balance == "label");
  if (!request.balance_labels()) request.set_balance_by(flags.balance);
  request.set_repeat(flags.repeat);
  if (flags.temperature) request.set_temperature(*flags.temperature);
  request.set_seed(flags.seed);
  request.set_exist_ok(flags.exist_ok);
  if (flags.scores.empty()) return request;
  request.mutable_by_score()->set_name(flags.scores);
  request.mutable_by_score()->set_draw(flags.draw);
  if (flags.default_score)
    request.mutable_by_score()->set_default_score(*flags.default_score);
  return request;
}

// Adds to `request` the keys of a file's text ids, as the keys to keep if
// `listed` is set, and otherwise as those to leave out. Returns how many of the
// latter the source lacks.
absl::StatusOr<int> AddIds(const Client& client, const SelectFlags& flags,
                           const ingest::File& file, bool listed,
                           v1::SelectRequest& request) {
  CROUPIER_ASSIGN_OR_RETURN(
      ingest::ListedIds read,
      ingest::ReadIdFile(file, flags.id_field, listed, flags.files));
  v1::FindKeysRequest find;
  find.set_source(flags.dataset);
  find.set_field(flags.id_field);
  find.set_missing_ok(!listed);
  for (std::string& id : read.ids) find.add_ids(std::move(id));
  CROUPIER_ASSIGN_OR_RETURN(const v1::FoundKeys found,
                            Annotate(client.FindKeys(find), Quote(file.name)));
  *(listed ? request.mutable_keys() : request.mutable_except_keys()) =
      found.keys();
  request.mutable_weights()->Add(read.weights.begin(), read.weights.end());
  return found.missing_size();
}

absl::Status Select(const Client& client, const SelectFlags& flags) {
  if (!flags.id_field.empty() && flags.keys_file.empty() &&
      flags.except_file.empty())
    return Invalid("--id-field needs --keys-file or --except-keys");
  CROUPIER_ASSIGN_OR_RETURN(v1::SelectRequest request, RequestOf(flags));
  int64_t unknown = 0;
  // The files are looked up once, outside `write`, since a pipe cannot be read
  // again for a retry.
  std::vector<std::pair<ingest::File, bool>> files;
  for (const bool listed : {true, false}) {
    const std::string& path = listed ? flags.keys_file : flags.except_file;
    if (path.empty()) continue;
    CROUPIER_ASSIGN_OR_RETURN(const ingest::File file,
                              Annotate(ingest::FindFile(path), Quote(path)));
    if (flags.id_field.empty()) {
      files.emplace_back(file, listed);
      continue;
    }
    CROUPIER_ASSIGN_OR_RETURN(const int missing,
                              AddIds(client, flags, file, listed, request));
    unknown += missing;
  }
  auto write = [&](const Client::KeySink& send) -> absl::Status {
    for (const auto& [file, listed] : files) {
      CROUPIER_RETURN_IF_ERROR(ingest::ReadKeyFile(
          file, listed, flags.files, [&](const v1::Samples& samples) {
            v1::SelectRequest keys;
            *(listed ? keys.mutable_keys() : keys.mutable_except_keys()) =
                samples.keys();
            *keys.mutable_weights() = samples.weights();
            return send(keys);
          }));
    }
    return absl::OkStatus();
  };
  CROUPIER_ASSIGN_OR_RETURN(const v1::SelectResponse made,
                            client.Select(request, write));
  unknown += made.unknown_except_keys();
  if (unknown > 0) {
    flags.files.note(absl::StrCat(
        flags.id_field.empty() ? "keys" : "ids", " of --except-keys that ",
        Quote(flags.dataset), " does not have: ", unknown));
  }
  if (made.unscored() > 0) {
    flags.files.note(absl::StrCat(made.unscored(),
                                  " samples have no score, and are left out; "
                                  "--default-score gives them one"));
  }
  for (const std::string& time : {flags.since, flags.until}) {
    if ((time.size() == 4 || time.size() == 8) &&
        (time.starts_with("19") || time.starts_with("20")) &&
        flags.time_format.empty() && ingest::ParseNumber(time, '.'))
      flags.files.note(
          time + " is taken for a timestamp; a date is written as 2024-01-31");
  }
  if (made.selection().samples() == 0)
    flags.files.note("the selection is empty");
  std::cout << "selected " << made.selection().samples() << " samples of "
            << Quote(flags.dataset) << " as " << Quote(flags.name) << '\n';
  return absl::OkStatus();
}

}  // namespace

void AddSelect(CLI::App& app, const AddCommand& add) {
  const auto shared = std::make_shared<SelectFlags>();
  SelectFlags& flags = *shared;
  CLI::App& select =
      add(app, "select",
          "Make a fixed subset of a source, to stream like a dataset",
          [shared](const Client& client) { return Select(client, *shared); });
  AddText(select, "SOURCE", flags.dataset, "",
          "A dataset, a selection or an annotation")
      ->required();
  AddText(select, "NAME", flags.name, "", "Of the new selection")->required();
  AddText(select, "--where", flags.where, "SQL",
          "A condition, as in \"quality >= 0.6 AND lang <> 'de'\"");
  AddText(select, "--since", flags.since, "T",
          "From this timestamp: a number or an ISO 8601 date");
  AddText(select, "--until", flags.until, "T", "Up to it, and without it");
  AddText(select, "--timestamp-format", flags.time_format, "F",
          "How those dates are written, as in %d/%m/%Y");
  AddText(select, "--timestamp-unit", flags.unit, "{s ms us ns}",
          "What the dataset counts dates in [s]")
      ->check(CLI::IsMember({"s", "ms", "us", "ns"}).description(""));
  AddText(select, "--labels", flags.labels, "A,B",
          "Only these, by name or number")
      ->delimiter(',')
      ->allow_extra_args(false);
  AddText(select, "--keys-file", flags.keys_file, "FILE",
          "Only these keys: one on each line, each with a weight or none");
  AddText(select, "--except-keys", flags.except_file, "FILE", "None of these");
  AddText(select, "--split", flags.split, "FROM:TO",
          "The keys whose hash lies in this part, as in 0:0.9 and 0.9:1");
  AddText(select, "--split-by", flags.split_by, "FIELD",
          "Hash this in place of the key, so equal values stay together")
      ->needs("--split");
  AddSeed(select, "--split-seed", flags.split_seed, "Of that hash [0]")
      ->needs("--split");
  AddNumber(select, "--limit", flags.limit,
            "A uniform sample of at most so many");
  AddReal(select, "--ratio", flags.ratio,
          "A uniform sample of this share, from 0 to 1");
  AddText(select, "--balance", flags.balance, "{label FIELD}",
          "A fair share for each value; alone, as many as of the rarest");
  select
      .add_flag("--repeat", flags.repeat,
                "Balance by repeating the rare classes; alone, drop no sample")
      ->group("OPTIONS")
      ->needs("--balance");
  AddReal(select, "--temperature", flags.temperature,
          "Repeat to shares in proportion to n^(1/T), for T from 1 up", "T")
      ->needs("--balance");
  AddSeed(select, "--seed", flags.seed, "Of the sample [0]");
  select
      .add_flag("--exist-ok", flags.exist_ok,
                "Succeed if the same call has made it already")
      ->group("OPTIONS");
  select.option_defaults()->group("By score");
  AddText(select, "--scores", flags.scores, "NAME",
          "Fill --limit or --ratio by these scores");
  using ByScore = v1::SelectRequest::ByScore;
  AddChoice<ByScore::Draw, ByScore::Draw>(
      select, "--draw", flags.draw,
      {{"top", ByScore::TOP},
       {"without-replacement", ByScore::WITHOUT_REPLACEMENT},
       {"with-replacement", ByScore::WITH_REPLACEMENT}},
      "The highest, or in proportion to them and with weights [top]");
  select.get_option("--draw")->needs("--scores");
  AddReal(select, "--default-score", flags.default_score,
          "For samples that have none [leave them out]")
      ->needs("--scores");
  select.option_defaults()->group("Files of keys");
  ingest::ColumnSettings& columns = flags.files.columns;
  AddText(select, "--id-field", flags.id_field, "FIELD",
          "The files hold text ids, which are the values of this field");
  AddText(select, "--key-column", columns.key_column, "C",
          "[key, or the first of two]");
  AddText(select, "--weight-column", columns.weight_column, "C",
          "[weight, or the second of two]");
  AddCsvLayoutFlags(select, flags.files.csv);
}

}  // namespace croupier::cli
