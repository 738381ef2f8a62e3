#include "storage/replica/history.h"

#include <string_view>
#include <utility>

#include "base/status.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

absl::Status OtherHistory(std::string_view how) {
  return Conflict(
      "the primary has another history than the replica's copy: ", how,
      "; the copy is left as it is, so to follow this primary, "
      "start the replica on an empty folder");
}

}  // namespace

absl::StatusOr<v1::HistoryPosition> PositionOf(const Database& database,
                                               std::string identity) {
  v1::HistoryPosition position;
  position.set_database(std::move(identity));
  position.set_sequence(database.LastSequence());
  const PrefixIterator terms = database.Iterate(keys::Terms());
  terms->SeekToLast();
  CROUPIER_RETURN_IF_ERROR(FromRocks(terms->status()));
  if (terms->Valid()) {
    position.set_term(terms->value().ToStringView());
    position.set_term_start(keys::LastNumber(terms->key().ToStringView()));
  }
  return position;
}

absl::Status CheckHasBeenAt(const Database& primary,
                            const v1::HistoryPosition& copy) {
  CROUPIER_ASSIGN_OR_RETURN(const std::string identity, primary.Identity());
  if (identity != copy.database())
    return OtherHistory("it holds another database");
  // This is read before the terms, so that it cannot count the writes of a term
  // that they lack.
  uint64_t shared_until = primary.LastSequence();
  const PrefixIterator terms = primary.Iterate(keys::Terms());
  terms->Seek(keys::Terms() + keys::Number(copy.term_start()));
  bool has_term = true;
  if (!copy.term().empty()) {
    has_term = terms->Valid() && terms->value() == copy.term();
    if (has_term) terms->Next();
  }
  CROUPIER_RETURN_IF_ERROR(FromRocks(terms->status()));
  if (terms->Valid())
    shared_until = keys::LastNumber(terms->key().ToStringView());
  if (has_term && copy.sequence() <= shared_until) return absl::OkStatus();
  return OtherHistory(
      "it lacks writes that the copy has, as after a restore or a promotion");
}

}  // namespace croupier
