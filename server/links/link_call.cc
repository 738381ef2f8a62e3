#include "server/links/link_call.h"

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/text.h"
#include "formats/link/linker.h"
#include "samples/partitioning.h"
#include "samples/schema.h"
#include "storage/datasets/link_writer.h"
#include "storage/deletion.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

using Request = v1::LinkRequest;

constexpr int kMostNotes = 100;
constexpr int kPathsShown = 3;

ingest::Catalog CatalogOf(const Catalog& catalog) {
  return {
      [&catalog](const std::string& name) -> absl::StatusOr<v1::SourceInfo> {
        CROUPIER_ASSIGN_OR_RETURN(const auto source, catalog.Find(name));
        v1::SourceInfo info;
        source->Describe(info);
        return info;
      },
      [&catalog] {
        std::vector<v1::SourceInfo> all;
        for (const auto& source : catalog.List("", SIZE_MAX))
          source->Summarize(all.emplace_back());
        return all;
      }};
}

// One request, from its claim on the name to its commit.
class LinkCall {
 public:
  LinkCall(Store& store, const ingest::LocationReader& reader,
           const Request& request, const Links::Progress& progress)
      : store_(store),
        request_(request),
        options_(request.options()),
        linker_({.progress = progress,
                 .note = [this](std::string_view text) { Note(text); }},
                reader) {
    Request bare = request;
    bare.clear_mode();
    bare.clear_request_id();
    // No request id has a zero byte.
    arguments_ =
        '\0' + std::string(Fingerprint::Of(bare.SerializeAsString()).bytes());
  }

  absl::StatusOr<v1::LinkResponse> Run() && {
    CROUPIER_RETURN_IF_ERROR(Claim());
    CROUPIER_ASSIGN_OR_RETURN(const bool done, FindEarlier());
    if (done) return std::move(response_);
    if (dataset_ && mode() != Request::REFRESH)
      CROUPIER_RETURN_IF_ERROR(InheritOptions());
    CROUPIER_RETURN_IF_ERROR(FindFiles());
    if (mode() == Request::REFRESH && dataset_ &&
        dataset_->record().listing() == listing_) {
      SetReceipt(0, dataset_->samples(), /*repeated=*/true);
    } else {
      CROUPIER_RETURN_IF_ERROR(PlanAndWrite());
    }
    return std::move(response_);
  }

 private:
  Request::Mode mode() const { return request_.mode(); }

  void Note(std::string_view text) {
    if (response_.notes_size() < kMostNotes &&
        std::ranges::count(response_.notes(), text) == 0)
      response_.add_notes(text);
  }

  void SetReceipt(int64_t appended, int64_t samples, bool repeated) {
    v1::AppendReceipt& receipt = *response_.mutable_receipt();
    receipt.set_appended(appended);
    receipt.set_samples(samples);
    receipt.set_repeated(repeated);
  }

  absl::Status Claim() {
    CROUPIER_ASSIGN_OR_RETURN(claim_,
                              store_.catalog().ClaimName(request_.dataset()));
    const auto found = store_.catalog().Find(request_.dataset());
    dataset_ =
        std::dynamic_pointer_cast<const LinkedDataset>(found.value_or(nullptr));
    if (!found.ok())
      return mode() == Request::MOVED ? found.status() : absl::OkStatus();
    if (dataset_) return absl::OkStatus();
    return Error(mode() == Request::EXIST_OK
                     ? absl::StatusCode::kAlreadyExists
                     : absl::StatusCode::kFailedPrecondition,
                 (*found)->DisplayName(),
                 " exists, and is no linked dataset: choose another name");
  }

  absl::Status InheritOptions() {
    CROUPIER_ASSIGN_OR_RETURN(
        const auto first,
        ParseRecord<v1::LinkOptions>(dataset_->record().options()));
    if (options_.checksum() && !first.checksum())
      return Conflict(dataset_->DisplayName(),
                      " was linked without --checksum: link all of its files "
                      "anew to have it");
    options_.clear_checksum();
    if (mode() == Request::MOVED && options_.ByteSizeLong() == 0)
      options_ = first;
    options_.set_checksum(first.checksum());
    return absl::OkStatus();
  }

  absl::Status FindFiles() {
    CROUPIER_ASSIGN_OR_RETURN(const Fingerprint listing,
                              linker_.Find(request_, options_));
    listing_ = listing.Then(arguments_).bytes();
    return absl::OkStatus();
  }

  // Returns whether an earlier call has done the work.
  absl::StatusOr<bool> FindEarlier() {
    if (!dataset_) return false;
    const bool exist_ok = mode() == Request::EXIST_OK;
    const auto stored = store_.database().Get(keys::Receipt(
        dataset_->id(), exist_ok ? arguments_ : request_.request_id()));
    if (absl::IsNotFound(stored.status()) && exist_ok)
      return Error(absl::StatusCode::kAlreadyExists, dataset_->DisplayName(),
                   " exists already, and was linked with other arguments: "
                   "delete it, or choose another name");
    // A client takes the lack of a receipt as proof that nothing was stored.
    if (absl::IsNotFound(stored.status())) {
      CROUPIER_RETURN_IF_ERROR(store_.database().Resume());
      return false;
    }
    CROUPIER_RETURN_IF_ERROR(stored.status());
    CROUPIER_ASSIGN_OR_RETURN(const auto receipt,
                              ParseRecord<storage::ReceiptRecord>(**stored));
    SetReceipt(receipt.appended(), receipt.samples(), /*repeated=*/true);
    if (!exist_ok) return true;
    const bool same = FindFiles().ok() && listing_ == receipt.listing();
    response_.clear_notes();
    if (!same)
      Note(dataset_->DisplayName() +
           " stays as it is, though its paths now name other files, or files "
           "that have changed; "
           "--moved takes in those that come after its own");
    return true;
  }

  absl::Status CheckAppend() const {
    if (linker_.format() != dataset_->record().format())
      return Conflict(dataset_->DisplayName(), " has files of the format ",
                      dataset_->record().format(), ", and these are ",
                      linker_.format(),
                      ": link them by another name, and mix the two");
    if (mode() != Request::APPEND) return absl::OkStatus();
    CROUPIER_ASSIGN_OR_RETURN(const auto known, dataset_->ListFiles());
    absl::flat_hash_set<std::string> names;
    for (const linked::LinkedFile& file : known)
      names.insert(ingest::RealName(file.stamp().name()));
    for (const ingest::File& file : linker_.files()) {
      if (names.contains(ingest::RealName(file.name)))
        return Error(absl::StatusCode::kAlreadyExists, dataset_->DisplayName(),
                     " has ", QuotePath(file.name),
                     " already, and would repeat its samples; see --exist-ok "
                     "and --moved");
    }
    return absl::OkStatus();
  }

  absl::Status PlanAndWrite() {
    v1::PartitionRule asked;
    if (options_.has_partition_samples())
      CROUPIER_RETURN_IF_ERROR(CheckRange(
          "--partition-samples", options_.partition_samples(), 1, kMaxSamples));
    asked.set_max_samples(
        std::min(options_.partition_samples(), kMaxAppendCount));
    CROUPIER_ASSIGN_OR_RETURN(v1::PartitionRule rule, ResolveRule(asked));
    const bool adopts = dataset_ && mode() != Request::REFRESH;
    v1::SourceInfo existing;
    if (adopts) {
      CROUPIER_RETURN_IF_ERROR(CheckAppend());
      dataset_->Describe(existing);
      if (options_.has_partition_samples() &&
          rule.max_samples() != dataset_->rule().max_samples())
        Note(
            "the dataset exists and keeps its partition rule, so "
            "--partition-samples has no effect");
      rule = dataset_->rule();
    }
    CROUPIER_ASSIGN_OR_RETURN(const v1::Schema schema,
                              linker_.Plan(adopts ? &existing : nullptr, rule,
                                           CatalogOf(store_.catalog())));
    if (dataset_) {
      const absl::Status same = Annotate(
          CheckSameSchema(dataset_->schema(), schema), dataset_->DisplayName());
      if (adopts) {
        CROUPIER_RETURN_IF_ERROR(same);
        return Write(mode() == Request::MOVED ? LinkWriter::Start::kOver
                                              : LinkWriter::Start::kAtEnd);
      }
      if (same.ok() && rule.max_samples() == dataset_->rule().max_samples() &&
          rule.max_bytes() == dataset_->rule().max_bytes()) {
        absl::Status written = Write(LinkWriter::Start::kAfresh);
        if (!other_samples_) return written;
      }
      CROUPIER_RETURN_IF_ERROR(Drop());
    }
    CROUPIER_ASSIGN_OR_RETURN(
        dataset_,
        store_.datasets().NewLinked({request_.dataset(), schema, rule}));
    return Write(LinkWriter::Start::kAfresh);
  }

  // Deletes the dataset, whose files no longer hold its samples.
  absl::Status Drop() {
    claim_.reset();
    CROUPIER_RETURN_IF_ERROR(Annotate(
        DeleteSource(store_, request_.dataset(), /*force=*/false, "").status(),
        "the files have changed, so the dataset must be made anew"));
    Note(QuotePath(request_.paths(0)) +
         ": the files have changed since they were last linked, or new ones "
         "sort before the old, so earlier cursors do not fit them");
    CROUPIER_RETURN_IF_ERROR(Claim());
    return dataset_ ? absl::AbortedError(
                          "another call has made the dataset meanwhile")
                    : absl::OkStatus();
  }

  absl::Status Write(LinkWriter::Start start) {
    CROUPIER_ASSIGN_OR_RETURN(const auto before, dataset_->ListFiles());
    LinkWriter writer(store_.database(), store_.datasets().field_reader(),
                      *claim_, *dataset_, start);
    auto noting = [this](absl::Status status) {
      other_samples_ = status.GetPayload(kOtherSamples).has_value();
      return status;
    };
    CROUPIER_ASSIGN_OR_RETURN(
        const std::string recipe,
        linker_.Run({[&](const linked::Location& location, v1::Samples samples,
                         std::span<const int64_t> bytes) {
                       return noting(
                           writer.Add(location, std::move(samples), bytes));
                     },
                     std::bind_front(&LinkWriter::AddFile, &writer),
                     [&](std::span<const std::string> names) -> absl::Status {
                       for (const std::string& name : names)
                         CROUPIER_RETURN_IF_ERROR(writer.DeclareLabel(name));
                       return absl::OkStatus();
                     }}));
    if (start == LinkWriter::Start::kAtEnd && dataset_->record().reads_rows() &&
        !linker_.reads_rows())
      return Conflict(dataset_->DisplayName(),
                      " is read by row, which these files do not allow: link "
                      "them by another name, and mix the two");
    std::set<std::string> receipts = {arguments_};
    if (!request_.request_id().empty()) receipts.insert(request_.request_id());
    const auto receipt = writer.Commit(recipe, NextRecord(start), receipts);
    CROUPIER_RETURN_IF_ERROR(noting(receipt.status()));
    SetReceipt(receipt->appended(), receipt->samples(), /*repeated=*/false);
    if (!options_.checksum()) NoteEdits(before, writer.files());
    NoteSmallWindow();
    return absl::OkStatus();
  }

  storage::LinkRecord NextRecord(LinkWriter::Start start) const {
    storage::LinkRecord record;
    if (start == LinkWriter::Start::kAtEnd) {
      record = dataset_->record();
    } else {
      record.set_options(options_.SerializeAsString());
    }
    record.set_format(linker_.format());
    record.set_reads_rows(
        linker_.reads_rows() &&
        (start != LinkWriter::Start::kAtEnd || record.reads_rows()));
    record.set_listing(listing_);
    for (const ingest::File& file : linker_.files())
      record.set_remote(record.remote() || file.bucket);
    for (const std::string& path : request_.paths()) {
      const std::string quoted = QuotePath(path);
      if (record.paths_size() < kPathsShown)
        record.add_paths(quoted.substr(1, quoted.size() - 2));
    }
    return record;
  }

  void NoteSmallWindow() {
    constexpr int64_t kFewPartitions = 8;
    const auto made =
        store_.catalog().FindPartitioned(request_.dataset()).value_or(nullptr);
    if (!made ||
        made->default_window() >= std::min(kFewPartitions, made->partitions()))
      return;
    Note(absl::StrCat(
        "the partitions are so large that the shuffle mixes only ",
        made->default_window(), " of the ", made->partitions(),
        " at a time; unless the files are in random order, write smaller row "
        "groups or a page index, or give a larger --window and the cache for "
        "it"));
  }

  // Warns of a file that has been written to since it was linked, to this
  // dataset or to one with the same identity, and yet seems the same.
  void NoteEdits(std::vector<linked::LinkedFile> before,
                 const std::vector<linked::LinkedFile>& now) {
    const auto made =
        store_.catalog().Find(request_.dataset()).value_or(nullptr);
    for (const auto& source : store_.catalog().List("", SIZE_MAX)) {
      const auto* twin = dynamic_cast<const LinkedDataset*>(source.get());
      if (twin == nullptr || !made || source == made ||
          twin->identity() != made->identity())
        continue;
      for (auto& file :
           twin->ListFiles().value_or(std::vector<linked::LinkedFile>()))
        before.push_back(std::move(file));
    }
    absl::flat_hash_map<std::string_view, const linked::LinkedFile*> named;
    for (const linked::LinkedFile& file : now)
      named[file.stamp().name()] = &file;
    for (const linked::LinkedFile& old : before) {
      const auto found = named.find(old.stamp().name());
      if (found == named.end() || found->second->content() != old.content())
        continue;
      const linked::Stamp& stamp = found->second->stamp();
      if (stamp.etag().empty() ? stamp.modified() == old.stamp().modified()
                               : stamp.etag() == old.stamp().etag())
        continue;
      return Note(QuotePath(stamp.name()) +
                  " has been written to since it was linked, yet keeps its "
                  "identity: if it was edited, "
                  "earlier cursors go on with the new values; --checksum tells "
                  "edits apart");
    }
  }

  Store& store_;
  const Request& request_;
  v1::LinkOptions options_;
  v1::LinkResponse response_;
  ingest::Linker linker_;
  // The name of the receipt for the request's paths and options.
  std::string arguments_;
  std::string listing_;

  std::unique_ptr<Catalog::Claim> claim_;
  std::shared_ptr<const LinkedDataset> dataset_;
  // Whether the last Write has failed because the files hold other samples.
  bool other_samples_ = false;
};

}  // namespace

absl::StatusOr<Links> Links::Attach(Store& store,
                                    std::span<const std::string> roots,
                                    int64_t most_bytes) {
  CROUPIER_ASSIGN_OR_RETURN(ingest::Roots checked, ingest::Roots::Make(roots));
  const auto reader = std::make_shared<const ingest::LocationReader>(
      std::move(checked), most_bytes);
  store.datasets().field_reader() =
      std::bind_front(&ingest::LocationReader::Read, reader);
  return Links(store, reader);
}

absl::StatusOr<v1::LinkResponse> Links::Link(
    const Request& request, const Progress& progress,
    const std::function<bool()>& cancelled) const {
  CROUPIER_RETURN_IF_ERROR(store_->database().CheckWritable());
  if (!Request::Mode_IsValid(request.mode()))
    return Invalid("the mode of the link is unknown");
  if (!request.request_id().empty())
    CROUPIER_RETURN_IF_ERROR(CheckName("request id", request.request_id()));
  const ingest::RootScope scope(reader_->roots(), cancelled);
  return LinkCall(*store_, *reader_, request, progress).Run();
}

}  // namespace croupier
