// The commands that list and describe.

#include <algorithm>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/table.h"
#include "samples/schema.h"

namespace croupier::cli {
namespace {

Json Summary(const v1::SourceInfo& source) {
  return {{"name", source.name()},
          {"samples", source.samples()},
          {"partitions", source.partitions()},
          {"bytes", source.bytes()},
          {"kind",
           absl::AsciiStrToLower(v1::SourceInfo::Kind_Name(source.kind()))}};
}

std::string NameOf(const v1::SourceInfo& source, int64_t label) {
  return label >= 0 && label < source.label_names_size()
             ? source.label_names(static_cast<int>(label))
             : absl::StrCat(label);
}

std::string LabelKind(const v1::Schema& schema) {
  if (!HasLabels(schema)) return "none";
  return schema.labels() == v1::Schema::NAMED_LABELS ? "named" : "integer";
}

Json PackingJson(const v1::SourceInfo& source) {
  const v1::Packing& packing = source.packing();
  Json object = {
      {"parent", packing.parent()},
      {"fields", std::vector(packing.fields().begin(), packing.fields().end())},
      {"documents", packing.documents()},
      {"empty_documents", packing.empty_documents()},
      {"tokens", packing.tokens()},
      {"fill", FillOf(packing)}};
  if (source.schema().buckets()) {
    object.update(
        {{"buckets", packing.buckets()}, {"budget", packing.budget()}});
    return object;
  }
  object.update(
      {{"packs", source.samples()},
       {"split_documents", packing.split_documents()},
       {"length", packing.length()},
       {"mode", absl::AsciiStrToLower(v1::Packing::Mode_Name(packing.mode()))},
       {"overlap", packing.overlap()},
       {"eos", packing.has_eos() ? Json(packing.eos()) : Json()},
       {"seed", packing.seed()}});
  return object;
}

void AddPacking(const v1::SourceInfo& source, Table& table) {
  Json object = PackingJson(source);
  object.erase("fields");
  object["fill"] = absl::StrFormat("%.2f%%", 100 * FillOf(source.packing()));
  for (const auto& [name, value] : object.items()) {
    if (value.is_null()) continue;
    table.push_back(
        {absl::StrReplaceAll(name, {{"_", " "}}),
         value.is_string() ? value.get<std::string>() : value.dump()});
  }
}

Json AnnotationJson(const v1::AnnotationInfo& annotation) {
  return {{"samples", annotation.samples()},
          {"labels", annotation.labels()},
          {"weights", annotation.weights()},
          {"fields",
           std::vector(annotation.fields().begin(), annotation.fields().end())},
          {"bytes", annotation.bytes()}};
}

void AddAnnotation(const v1::AnnotationInfo& annotation, Table& table) {
  table.push_back(
      {"annotated", absl::StrCat(annotation.samples(), " samples, in ",
                                 FormatBytes(annotation.bytes()))});
  if (annotation.labels()) table.push_back({"annotates", "labels"});
  if (annotation.weights()) table.push_back({"annotates", "weights"});
  for (const std::string& field : annotation.fields())
    table.push_back({"annotates", "field " + field});
}

Json UsageJson(const v1::CursorInfo& info) {
  Json list = Json::array();
  for (const v1::SourceUse& use : info.sources()) {
    Json one = {{"source", use.name()},
                {"samples", use.samples()},
                {"passes", use.passes()},
                {"weight", use.weight()},
                {"share", use.share()}};
    if (use.has_tokens())
      one.update(
          {{"tokens", use.tokens()}, {"token_share", use.token_share()}});
    list.push_back(one);
  }
  return list;
}

Json Description(const v1::SourceInfo& source) {
  const v1::Schema& schema = source.schema();
  Json object = Summary(source);
  object["identity"] = source.identity();
  object["partition_rule"] = {
      {"max_samples", source.partition_rule().max_samples()},
      {"max_bytes", source.partition_rule().max_bytes()}};
  if (!source.dataset().empty()) object["dataset"] = source.dataset();
  if (!source.parent().empty()) object["parent"] = source.parent();
  if (source.has_annotation())
    object["annotation"] = AnnotationJson(source.annotation());
  if (source.has_link()) {
    const v1::LinkInfo& link = source.link();
    object["link"] = {
        {"format", link.format()},
        {"files", link.files()},
        {"paths", std::vector(link.paths().begin(), link.paths().end())}};
  }
  if (source.has_default_window())
    object["default_window"] = source.default_window();
  for (const v1::MixedSource& part : source.sources()) {
    object["sources"].push_back({{"name", part.name()},
                                 {"samples", part.samples()},
                                 {"epoch_samples", part.epoch_samples()}});
    if (part.tokens() > 0)
      object["sources"].back().update(
          {{"tokens", part.tokens()}, {"epoch_tokens", part.epoch_tokens()}});
  }
  if (source.weights_in_tokens()) object["weights_in_tokens"] = true;
  if (source.shuffle_turns()) object["shuffle_turns"] = true;
  if (source.has_packing()) object["packing"] = PackingJson(source);
  for (const v1::Weighting& one : source.weightings()) {
    object["weightings"].push_back(
        {{"position", one.position()},
         {"weights", std::vector(one.weights().begin(), one.weights().end())}});
  }
  if (source.epoch_samples() > 0)
    object["epoch_samples"] = source.epoch_samples();
  if (source.kind() == v1::SourceInfo::SELECTION) {
    // The counts are appended directly, since inserting into an ordered object
    // would search it for each new key.
    Json::object_t counts;
    for (const auto& count : source.label_counts())
      counts.emplace_back(NameOf(source, count.label()), count.samples());
    object["label_counts"] = counts;
  }
  object["range"] = schema.range();
  object["labels"] = LabelKind(schema);
  object["label_names"] =
      std::vector(source.label_names().begin(), source.label_names().end());
  object["timestamps"] = schema.timestamps();
  object["weights"] = schema.weights();
  object["fields"] = Json::array();
  for (const v1::Field& field : schema.fields()) {
    Json entry = {
        {"name", field.name()},
        {"kind", absl::AsciiStrToLower(v1::Field::Kind_Name(field.kind()))}};
    if (field.dtype() != v1::DTYPE_UNSPECIFIED) {
      entry["dtype"] = DTypeName(field.dtype());
      entry["shape"] = std::vector(field.shape().begin(), field.shape().end());
    }
    if (field.encoding() != v1::Field::PLAIN)
      entry["encoding"] = ValueName(field);
    if (!field.time_unit().empty()) entry["time_unit"] = field.time_unit();
    entry["nullable"] = field.nullable();
    object["fields"].push_back(entry);
  }
  return object;
}

void AddRoles(const v1::Schema& schema, Table& table) {
  table.insert(table.end(), {{"labels", LabelKind(schema)},
                             {"timestamps", schema.timestamps() ? "yes" : "no"},
                             {"weights", schema.weights() ? "yes" : "no"}});
}

void AddFields(const v1::Schema& schema, Table& table) {
  for (const v1::Field& field : schema.fields()) {
    table.push_back(
        {"field", absl::StrCat(field.name(), ": ", DescribeType(field))});
  }
}

}  // namespace

absl::StatusOr<v1::SourceInfo> DescribeFixed(const Client& client,
                                             const std::string& source) {
  CROUPIER_ASSIGN_OR_RETURN(v1::SourceInfo info, client.Describe(source));
  if (info.kind() == v1::SourceInfo::PIPELINE)
    return Invalid(Quote(source),
                   " is a pipeline: name one of its selections, as in ",
                   Quote(source + "/0"));
  if (info.epoch_samples() > 0)
    std::cerr << "note: each epoch has another subset, and this is that of "
                 "epoch 0 with no shuffle\n";
  return info;
}

void PrintSchema(const v1::Schema& schema) {
  Table table;
  AddRoles(schema, table);
  AddFields(schema, table);
  PrintTable(table);
}

void PrintNotes(const google::protobuf::RepeatedPtrField<std::string>& notes) {
  for (const std::string& note : notes) std::cerr << "note: " << note << '\n';
}

double FillOf(const v1::Packing& packing) {
  return static_cast<double>(packing.tokens()) /
         static_cast<double>(packing.padded_tokens());
}

void PrintMixedSources(const v1::SourceInfo& mixture) {
  constexpr int kMostShown = 8;
  Table table = {{"INDEX", "SOURCE", "SAMPLES", "EACH EPOCH", "PASSES"}};
  for (const v1::MixedSource& part : mixture.sources()) {
    table.push_back({absl::StrCat(table.size() - 1), part.name(),
                     absl::StrCat(part.samples()),
                     absl::StrCat(part.epoch_samples()),
                     absl::StrCat(static_cast<double>(part.epoch_samples()) /
                                  static_cast<double>(part.samples()))});
  }
  if (mixture.sources(0).tokens() > 0) {
    table[0].insert(table[0].end(), {"TOKENS", "TOKENS EACH EPOCH"});
    for (int i = 0; i < mixture.sources_size(); ++i)
      table[i + 1].insert(table[i + 1].end(),
                          {absl::StrCat(mixture.sources(i).tokens()),
                           absl::StrCat(mixture.sources(i).epoch_tokens())});
  }
  const int count = mixture.weightings_size();
  for (int i = 0; i < std::min(count, kMostShown); ++i) {
    const v1::Weighting& one = mixture.weightings(i);
    table[0].push_back(count == 1 ? "SHARE"
                                  : absl::StrCat("FROM ", one.position()));
    for (int j = 0; j < one.weights_size(); ++j)
      table[j + 1].push_back(absl::StrCat(one.weights(j)));
  }
  PrintTable(table);
  if (count > kMostShown)
    std::cout << "and " << count - kMostShown
              << " later changes, which `describe --json` shows\n";
}

absl::Status List(const Client& client, bool json) {
  CROUPIER_ASSIGN_OR_RETURN(const auto sources, client.List());
  Json list = Json::array();
  const bool plain =
      !json && std::ranges::none_of(sources, &v1::SourceInfo::kind);
  for (const v1::SourceInfo& source : sources) {
    list.push_back(Summary(source));
    if (plain) list.back().erase("kind");
  }
  PrintList(list, json, "no sources yet: add one with `croupier ingest`");
  return absl::OkStatus();
}

absl::Status ListRuns(const Client& client, bool json) {
  CROUPIER_ASSIGN_OR_RETURN(const auto runs, client.ListRuns());
  Json list = Json::array();
  for (const v1::RunInfo& run : runs) {
    list.push_back({{"name", run.name()},
                    {"source", run.source()},
                    {"seed", run.seed()},
                    {"shuffle", run.shuffle()},
                    {"window", run.window()},
                    {"epoch", run.epoch()},
                    {"samples", run.samples()}});
  }
  PrintList(list, json, "no runs");
  return absl::OkStatus();
}

absl::Status Describe(const Client& client, const std::string& source,
                      const std::string& cursor, bool json) {
  CROUPIER_ASSIGN_OR_RETURN(const v1::SourceInfo info,
                            client.DescribeWithCounts(source));
  CROUPIER_ASSIGN_OR_RETURN(const v1::CursorInfo used,
                            cursor.empty()
                                ? v1::CursorInfo()
                                : client.DescribeCursor(source, cursor));
  if (json) {
    Json object = Description(info);
    if (!cursor.empty()) object["usage"] = UsageJson(used);
    std::cout << object.dump() << '\n';
    return absl::OkStatus();
  }
  const v1::Schema& schema = info.schema();
  Table table = {
      {"name", info.name()},
      {"samples",
       absl::StrCat(info.samples(), schema.range() ? " (a range)" : "")},
      {"partitions",
       absl::StrCat(info.partitions(), " (each at most ",
                    info.partition_rule().max_samples(), " samples and ",
                    FormatBytes(info.partition_rule().max_bytes()), ")")},
      {"size", FormatBytes(info.bytes())},
      {"identity", info.identity()}};
  AddRoles(schema, table);
  if (info.kind() == v1::SourceInfo::MIXTURE)
    table[2][1] = absl::StrCat(info.partitions(), " in its sources");
  if (info.has_packing()) {
    table[2][1] = absl::StrCat(info.partitions());
    AddPacking(info, table);
  }
  if (info.weights_in_tokens()) table.push_back({"shares of", "tokens"});
  if (info.shuffle_turns()) table.push_back({"turns", "shuffled"});
  if (info.has_annotation()) AddAnnotation(info.annotation(), table);
  if (info.has_link()) {
    table[2][1] = absl::StrCat(info.partitions());
    table[3][1].insert(0, "about ");
    table.push_back({"linked files", absl::StrCat(info.link().files(), " (",
                                                  info.link().format(), ")")});
    for (const std::string& path : info.link().paths())
      table.push_back({"linked from", path});
  }
  if (info.has_default_window())
    table.push_back({"default window", absl::StrCat(info.default_window())});
  if (!info.dataset().empty())
    table.insert(table.begin() + 1, {"of dataset", info.dataset()});
  if (info.kind() == v1::SourceInfo::ANNOTATION) {
    table.insert(table.begin() + 1, {"annotation of", info.parent()});
  } else if (!info.parent().empty() && info.parent() != info.dataset()) {
    table.insert(table.begin() + 1, {"selected from", info.parent()});
  }
  if (info.epoch_samples() > 0)
    table.push_back(
        {"each epoch", absl::StrCat(info.epoch_samples(), " of the samples")});
  for (const auto& count : info.label_counts()) {
    table.push_back({"label " + NameOf(info, count.label()),
                     absl::StrCat(count.samples(), " samples")});
  }
  for (int i = 0; info.label_counts().empty() && i < info.label_names_size();
       ++i) {
    table.push_back({absl::StrCat("label ", i), info.label_names(i)});
  }
  AddFields(schema, table);
  PrintTable(table);
  if (info.kind() == v1::SourceInfo::MIXTURE) {
    std::cout << '\n';
    PrintMixedSources(info);
  }
  if (cursor.empty()) return absl::OkStatus();
  std::cout << "\nAt the cursor:\n";
  Json list = UsageJson(used);
  for (Json& one : list) {
    for (Json& value : one) {
      if (value.is_number_float()) value = absl::StrCat(value.get<double>());
    }
  }
  PrintList(list, false, "");
  return absl::OkStatus();
}

}  // namespace croupier::cli
