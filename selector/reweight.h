// Changing a mixture under a running job. The change goes into the cursor, so
// nothing here is stored.

#ifndef CROUPIER_SELECTOR_REWEIGHT_H_
#define CROUPIER_SELECTOR_REWEIGHT_H_

#include "absl/status/statusor.h"
#include "proto/history.pb.h"
#include "sources/order_cache.h"
#include "storage/catalog.h"

namespace croupier {

// Returns what each of `source`'s parts has given before the cursor, which must
// be one of `source`.
absl::StatusOr<v1::CursorInfo> DescribeCursor(const Source& source,
                                              OrderCache& orders,
                                              const Cursor& cursor);

// Returns the cursor, which must be one of `source`, with the request's
// weights from its position on.
absl::StatusOr<Cursor> Reweight(const Source& source, OrderCache& orders,
                                Cursor cursor,
                                const v1::ReweightRequest& request);

// Returns a cursor at the start of an epoch of `source`, in which the parts go
// on that it shares with the source of `cursor`. A cursor that `source` accepts
// only takes its identity. Adds any warnings to `notes`.
absl::StatusOr<Cursor> CarryOver(const Catalog& catalog, const Source& source,
                                 OrderCache& orders, const Cursor& cursor,
                                 const v1::ReweightRequest& request,
                                 std::vector<std::string>& notes);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_REWEIGHT_H_
