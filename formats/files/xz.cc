#include "formats/files/xz.h"

#include <arrow/buffer.h>
#include <lzma.h>

#include <utility>

#include "base/limits.h"
#include "base/text.h"

namespace croupier::ingest {
namespace {

class XzStream : public arrow::io::InputStream {
 public:
  explicit XzStream(std::shared_ptr<InputStream> stored)
      : stored_(std::move(stored)),
        state_(lzma_stream_decoder(&xz_, kMaxXzBytes, LZMA_CONCATENATED)) {}
  ~XzStream() override { lzma_end(&xz_); }

  arrow::Status Close() override { return stored_->Close(); }
  bool closed() const override { return stored_->closed(); }
  arrow::Result<int64_t> Tell() const override {
    return static_cast<int64_t>(xz_.total_out);
  }

  arrow::Result<int64_t> Read(int64_t size, void* out) override {
    xz_.next_out = static_cast<uint8_t*>(out);
    xz_.avail_out = size;
    while (state_ == LZMA_OK && xz_.avail_out > 0) {
      if (xz_.avail_in == 0) {
        ARROW_ASSIGN_OR_RAISE(block_, stored_->Read(64 * kKiB));
        xz_.next_in = block_->data();
        xz_.avail_in = block_->size();
      }
      state_ = lzma_code(&xz_, block_->size() > 0 ? LZMA_RUN : LZMA_FINISH);
    }
    if (state_ == LZMA_OK || state_ == LZMA_STREAM_END)
      return size - static_cast<int64_t>(xz_.avail_out);
    if (state_ == LZMA_MEMLIMIT_ERROR)
      return arrow::Status::IOError("xz needs more memory than the limit of ",
                                    FormatBytes(kMaxXzBytes));
    return arrow::Status::IOError("xz cannot decode it");
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::ResizableBuffer> buffer,
                          arrow::AllocateResizableBuffer(size));
    ARROW_ASSIGN_OR_RAISE(const int64_t read,
                          Read(size, buffer->mutable_data()));
    ARROW_RETURN_NOT_OK(buffer->Resize(read));
    return buffer;
  }

 private:
  const std::shared_ptr<InputStream> stored_;
  std::shared_ptr<arrow::Buffer> block_;
  lzma_stream xz_ = {};
  lzma_ret state_;
};

}  // namespace

std::shared_ptr<arrow::io::InputStream> ThroughXz(
    std::shared_ptr<arrow::io::InputStream> stored) {
  return std::make_shared<XzStream>(std::move(stored));
}

}  // namespace croupier::ingest
