#ifndef CROUPIER_SERVER_LINKS_LINK_CALL_H_
#define CROUPIER_SERVER_LINKS_LINK_CALL_H_

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "proto/link.pb.h"
#include "storage/store.h"

namespace croupier {

namespace ingest {
class LocationReader;
}

// Links files to the datasets of a store, and reads them for it. Thread-safe.
class Links {
 public:
  // Lets `store` read the files under `roots`, with about `most_bytes` for each
  // read. The store must outlive the result.
  static absl::StatusOr<Links> Attach(Store& store,
                                      std::span<const std::string> roots,
                                      int64_t most_bytes);

  using Progress = std::function<void(std::string_view pass, double done)>;

  // Serves one request, and returns its last answer. It blocks while it reads.
  // Fails with ABORTED while another call writes to the dataset.
  absl::StatusOr<v1::LinkResponse> Link(
      const v1::LinkRequest& request,
      const Progress& progress = [](auto, auto) {},
      const std::function<bool()>& cancelled = nullptr) const;

 private:
  Links(Store& store, std::shared_ptr<const ingest::LocationReader> reader)
      : store_(&store), reader_(std::move(reader)) {}

  Store* store_;
  std::shared_ptr<const ingest::LocationReader> reader_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_LINKS_LINK_CALL_H_
