#include "formats/label_names.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/cells.h"

namespace croupier::ingest {
namespace {

// A server may have thousands of datasets, and each takes a call.
constexpr int kMostCompared = 100;

using Numbers = absl::flat_hash_map<std::string, int64_t>;

void AddNames(std::span<const std::string> names, Numbers& numbers) {
  for (const std::string& name : names)
    numbers.try_emplace(name, numbers.size());
}

void NoteUnlikeOthers(const Settings& settings, const Numbers& ours,
                      const Catalog& catalog) {
  int compared = 0;
  for (const v1::SourceInfo& listed :
       catalog.list().value_or(std::vector<v1::SourceInfo>())) {
    if (listed.kind() != v1::SourceInfo::DATASET) continue;
    if (++compared > kMostCompared) return;
    const v1::SourceInfo other =
        catalog.describe(listed.name()).value_or(v1::SourceInfo());
    int64_t shared = 0;
    std::string difference;
    for (int number = 0; number < other.label_names_size(); ++number) {
      const auto found = ours.find(other.label_names(number));
      if (found == ours.end()) continue;
      ++shared;
      if (found->second != number && difference.empty())
        difference = absl::StrCat(
            "the class ", Quote(found->first), " has the number ",
            found->second, " here, but ", number, " in ", Quote(other.name()));
    }
    // Datasets that share only a few names have nothing to do with each other.
    if (!difference.empty() &&
        2 * shared >
            std::min<int64_t>(std::ssize(ours), other.label_names_size()))
      return settings.note(
          difference +
          "; if a model sees both, create this one with --labels-like");
  }
}

void NoteUnlikeAsked(const Settings& settings, const Numbers& ours,
                     int64_t added) {
  const std::vector<std::string>& asked = settings.label_names;
  for (int64_t number = 0; number < std::ssize(asked); ++number) {
    if (ours.at(asked[number]) != number)
      return settings.note(absl::StrCat(
          "the dataset exists, so the class ", Quote(asked[number]),
          " has the number ", ours.at(asked[number]), " and not ", number));
  }
  for (const auto& [name, number] : ours) {
    if (added > 0 && number == std::ssize(ours) - added)
      settings.note(absl::StrCat(
          "classes that were not named get the next numbers: ", added,
          ", the first being ", Quote(name)));
  }
}

absl::Status CheckNames(const Settings& settings, const v1::Schema& schema,
                        const std::vector<std::string>& names) {
  if (schema.labels() == v1::Schema::NO_LABELS)
    return Invalid("the samples have no labels to name: give --label-column");
  Numbers numbers;
  for (const std::string& name : names) {
    CROUPIER_RETURN_IF_ERROR(CheckName("label name", name));
    const int64_t place = std::ssize(numbers);
    if (!numbers.try_emplace(name, place).second)
      return Invalid("the label names have ", Quote(name), " twice");
    if (schema.labels() == v1::Schema::INTEGER_LABELS && !settings.in_memory &&
        (ParseInteger(name, '.').value_or(place) != place ||
         ParseBool(name).value_or(place != 0) != (place != 0) ||
         (ParseBool(name) && place > 1)))
      return Invalid(
          "the labels are numbers or booleans, and may be names such as ",
          Quote(name),
          " or their places; for names, give the column in --text-column too");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<std::string>> LabelsLike(const Catalog& catalog,
                                                    const std::string& source) {
  CROUPIER_ASSIGN_OR_RETURN(
      const v1::SourceInfo info,
      Annotate(catalog.describe(source), "--labels-like"));
  if (info.label_names().empty())
    return Invalid("--labels-like: ", Quote(source), " has no label names");
  return std::vector(info.label_names().begin(), info.label_names().end());
}

absl::StatusOr<Input> WithLabelNames(const Settings& settings, Input input,
                                     const std::vector<std::string>& names) {
  if (names.empty()) return input;
  CROUPIER_RETURN_IF_ERROR(CheckNames(settings, input.schema, names));
  const bool places = input.schema.labels() == v1::Schema::INTEGER_LABELS;
  input.schema.set_labels(v1::Schema::NAMED_LABELS);
  const char* advice =
      settings.in_memory
          ? "; label_names=() keeps a new dataset's labels plain integers"
          : "";
  input.read = [read = input.read, names, places,
                advice](const Sink& sink) -> absl::Status {
    CROUPIER_RETURN_IF_ERROR(sink.name_labels(names));
    auto write = [&](v1::Samples samples) -> absl::Status {
      for (int64_t& label : *samples.mutable_labels()) {
        if (places && (label < 0 || label >= std::ssize(names)))
          return Invalid("the label ", label, " is the number of none of the ",
                         names.size(), " label names", advice);
        // An append may name a class twice, and both numbers then stand for it.
        if (!places) label += std::ssize(names);
      }
      return sink.write(samples);
    };
    return read({write, sink.name_labels});
  };
  return input;
}

absl::StatusOr<Input> NumberClasses(const Settings& settings, Input input,
                                    const Catalog& catalog) {
  CROUPIER_ASSIGN_OR_RETURN(
      input, WithLabelNames(settings, std::move(input), settings.label_names));
  if (input.schema.labels() != v1::Schema::NAMED_LABELS) return input;
  input.read = [read = input.read, &settings,
                catalog](const Sink& sink) -> absl::Status {
    Numbers ours;
    AddNames(settings.existing_labels, ours);
    AddNames(settings.label_names, ours);
    const int64_t before = std::ssize(ours);
    CROUPIER_RETURN_IF_ERROR(
        read({sink.write, [&](std::span<const std::string> names) {
                AddNames(names, ours);
                return sink.name_labels(names);
              }}));
    if (!settings.label_names.empty()) {
      NoteUnlikeAsked(settings, ours, std::ssize(ours) - before);
    } else if (std::ssize(ours) > before) {
      NoteUnlikeOthers(settings, ours, catalog);
    }
    return absl::OkStatus();
  };
  return input;
}

}  // namespace croupier::ingest
