// `croupier describe --stats`.

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "cli/inspect.h"
#include "cli/table.h"
#include "samples/schema.h"

namespace croupier::cli {
namespace {

// A column's statistics, with what its source says of its type.
struct Column {
  Column(const v1::ColumnStats& stats, const v1::Schema& schema)
      : stats(stats),
        named(!stats.has_field() && stats.name() == "label" &&
              schema.labels() == v1::Schema::NAMED_LABELS) {}

  std::string Type() const {
    if (stats.has_field()) return DescribeType(stats.field());
    return named ? "named" : stats.name() == "weight" ? "float32" : "int64";
  }

  bool CommonAreText() const { return named || !stats.has_values(); }

  const v1::ColumnStats& stats;
  const bool named;
};

// Keeps a 64-bit integer exact.
Json Number(const std::string& decimal) {
  const Json number = Json::parse(decimal, nullptr, false);
  return number.is_number() ? number : Json();
}

Json ToJson(const v1::Distribution& spread) {
  Json quantiles = Json::object();
  for (const auto& quantile : spread.quantiles())
    quantiles[absl::StrCat(quantile.fraction())] = quantile.value();
  return {{"count", spread.count()},
          {"not_finite", spread.not_finite()},
          {"min", Number(spread.min())},
          {"max", Number(spread.max())},
          {"mean", spread.count() > 0 ? Json(spread.mean()) : Json()},
          {"quantiles", quantiles},
          {"edges", std::vector(spread.edges().begin(), spread.edges().end())},
          {"histogram",
           std::vector(spread.histogram().begin(), spread.histogram().end())},
          {"estimated", spread.estimated()}};
}

Json ToJson(const Column& column) {
  const v1::ColumnStats& stats = column.stats;
  Json common = Json::array();
  for (const auto& one : stats.common()) {
    common.push_back({{"value", column.CommonAreText() ? Json(one.value())
                                                       : Number(one.value())},
                      {"count", one.count()}});
  }
  return {{"name", stats.name()},
          {"type", column.Type()},
          {"nulls", stats.nulls()},
          {"values", stats.has_values() ? ToJson(stats.values()) : Json()},
          {"lengths", stats.has_lengths() ? ToJson(stats.lengths()) : Json()},
          {"distinct", stats.has_distinct() ? Json(stats.distinct()) : Json()},
          {"common", common}};
}

// Large numbers, such as timestamps, keep all of their whole digits.
std::string Rounded(double value) {
  return std::abs(value) >= 1e5 && std::abs(value) < 1e20
             ? absl::StrFormat("%.0f", value)
             : absl::StrFormat("%.6g", value);
}

// Only an empty bin is blank.
std::string Bars(const v1::Distribution& spread) {
  constexpr std::array kBars = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const auto most = static_cast<double>(
      std::max<int64_t>(std::ranges::max(spread.histogram()), 1));
  std::string bars;
  for (const int64_t count : spread.histogram())
    bars += kBars[static_cast<size_t>(std::ceil(count / most * 8))];
  return bars;
}

void AddSpread(std::string_view title, const v1::Distribution& spread,
               Table& table) {
  if (spread.not_finite() > 0)
    table.push_back({"  not finite", absl::StrCat(spread.not_finite())});
  if (spread.count() == 0) return;
  table.push_back({absl::StrCat("  ", title),
                   absl::StrCat(spread.min(), " to ", spread.max(), ", mean ",
                                Rounded(spread.mean()))});
  const std::string_view mark = spread.estimated() ? " (estimated)" : "";
  std::vector<std::string> quantiles;
  for (const auto& quantile : spread.quantiles()) {
    quantiles.push_back(absl::StrCat(100 * quantile.fraction(),
                                     "%: ", Rounded(quantile.value())));
  }
  if (!quantiles.empty())
    table.push_back(
        {"    quantiles", absl::StrCat(absl::StrJoin(quantiles, ", "), mark)});
  if (spread.histogram().empty()) return;
  table.push_back(
      {"    histogram", absl::StrCat(spread.min(), " |", Bars(spread), "| ",
                                     spread.max(), mark)});
}

void Print(const Column& column) {
  const v1::ColumnStats& stats = column.stats;
  Table table = {{"  nulls", absl::StrCat(stats.nulls())}};
  if (!column.named) AddSpread("values", stats.values(), table);
  AddSpread("lengths", stats.lengths(), table);
  if (stats.field().kind() != v1::Field::BYTES)
    table.push_back({"  distinct", stats.has_distinct()
                                       ? absl::StrCat(stats.distinct())
                                       : "not counted"});
  // Where no value occurs twice, the commonest are only examples.
  const bool repeats = !stats.common().empty() && stats.common(0).count() > 1;
  std::string title = repeats ? "  commonest" : "  such as";
  for (const auto& one : stats.common()) {
    if (!repeats && &one != &stats.common(0) && !column.named) break;
    const std::string value = column.CommonAreText()
                                  ? Printable(Json(one.value()).dump())
                                  : one.value();
    table.push_back(
        {std::exchange(title, ""),
         repeats
             ? absl::StrCat(value, ": ", stats.has_distinct() ? "" : "about ",
                            one.count())
             : value});
  }
  std::cout << '\n'
            << (stats.has_field() ? "field " : "") << Printable(stats.name())
            << ": " << column.Type() << '\n';
  PrintTable(table);
}

bool LacksHistogram(const v1::ColumnStats& stats) {
  return (stats.values().count() > 0 && stats.values().histogram().empty()) ||
         (stats.lengths().count() > 0 && stats.lengths().histogram().empty());
}

}  // namespace

absl::Status PrintValueStats(const Client& client, const std::string& source,
                             const std::vector<std::string>& fields,
                             bool json) {
  v1::Columns columns;
  columns.set_labels(true);
  columns.set_timestamps(true);
  columns.set_weights(true);
  columns.set_all_fields(fields.empty());
  columns.mutable_fields()->Add(fields.begin(), fields.end());
  CROUPIER_ASSIGN_OR_RETURN(const v1::ValueStats stats,
                            client.DescribeValues(source, columns));
  CROUPIER_ASSIGN_OR_RETURN(const v1::SourceInfo info, client.Describe(source));
  if (std::ranges::any_of(stats.columns(), LacksHistogram))
    std::cerr << "note: some details are left out for so many fields: name "
                 "fewer with --field\n";
  if (!json) {
    std::cout << Printable(source) << ": " << stats.samples() << " samples\n";
    for (const v1::ColumnStats& one : stats.columns())
      Print({one, info.schema()});
    return absl::OkStatus();
  }
  Json object = {{"name", source},     {"samples", stats.samples()},
                 {"labels", nullptr},  {"timestamps", nullptr},
                 {"weights", nullptr}, {"fields", Json::array()}};
  for (const v1::ColumnStats& one : stats.columns()) {
    const Json column = ToJson(Column(one, info.schema()));
    if (one.has_field()) {
      object["fields"].push_back(column);
    } else {
      object[one.name() + "s"] = column;
    }
  }
  std::cout << Printable(object.dump()) << '\n';
  return absl::OkStatus();
}

}  // namespace croupier::cli
