#include "formats/score_file.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/column_names.h"
#include "formats/find_input.h"
#include "formats/formats.h"

namespace croupier::ingest {

absl::StatusOr<Input> OpenScoreFile(const std::string& name, std::string column,
                                    Settings& settings) {
  ColumnSettings& flags = settings.columns;
  if (flags.key_column.empty()) flags.key_column = "key";
  CROUPIER_RETURN_IF_ERROR(FindInput({&name, 1}, {}, settings));
  // Silence this first opening, whose notes would be about columns that are
  // dropped below.
  Settings quiet = settings;
  quiet.note = Settings().note;
  CROUPIER_ASSIGN_OR_RETURN(const Input whole, OpenInput(quiet));
  std::vector<std::string> names;
  for (const v1::Field& field : whole.schema.fields())
    names.push_back(field.name());
  if (column.empty()) column = names.size() == 1 ? names[0] : "score";
  const auto found = std::ranges::find(names, ColumnName(column), ColumnName);
  if (found == names.end())
    return NoSuchColumn(settings, "--score-column", column, names);
  const v1::Field& field =
      whole.schema.fields(static_cast<int>(found - names.begin()));
  if (field.kind() != v1::Field::TENSOR || !field.shape().empty() ||
      field.nullable()) {
    return Invalid(Quote(settings.files[0].name), ": column ", Quote(*found),
                   " must have a number in every row");
  }
  flags.vector = *found;
  names.erase(found);
  flags.drop_columns = names;
  return OpenInput(settings);
}

absl::Status ReadScores(
    const Input& input,
    const std::function<absl::Status(const v1::ScoreReport&)>& take) {
  v1::ScoreReport part;
  CROUPIER_RETURN_IF_ERROR(
      input.read({[&](const v1::Samples& samples) -> absl::Status {
        const std::string scores(samples.fields(0).values());
        for (int i = 0; i < samples.keys_size(); ++i) {
          const auto score = Load<float>(scores.data(), i);
          if (!std::isfinite(score))
            return Invalid("key ", samples.keys(i), " has the score ", score,
                           ": scores must be finite");
          part.add_keys(samples.keys(i));
          part.add_scores(score);
          if (part.keys_size() == kMaxGetKeys)
            CROUPIER_RETURN_IF_ERROR(take(std::exchange(part, {})));
        }
        return absl::OkStatus();
      }}));
  return take(part);
}

}  // namespace croupier::ingest
