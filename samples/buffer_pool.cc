#include "samples/buffer_pool.h"

#include <new>
#include <utility>

namespace croupier {
namespace {

constexpr size_t kMostSpare = 4;
constexpr std::align_val_t kAligned{BufferPool::kAlignment};

}  // namespace

void BufferPool::Free::operator()(char* data) const {
  operator delete(data, kAligned);
}

std::shared_ptr<char> BufferPool::Take(size_t bytes) {
  Buffer buffer;
  {
    absl::MutexLock lock(mutex_);
    for (size_t i = spare_.size(); i-- > 0 && !buffer.data;) {
      if (spare_[i].capacity >= bytes && spare_[i].capacity / 4 <= bytes) {
        buffer = std::move(spare_[i]);
        spare_.erase(spare_.begin() + static_cast<ptrdiff_t>(i));
      }
    }
  }
  if (!buffer.data) {
    // The slack lets batches of varying size share buffers.
    buffer.capacity = bytes + bytes / 8;
    buffer.data.reset(
        static_cast<char*>(operator new(buffer.capacity, kAligned)));
  }
  return {buffer.data.release(),
          [weak = weak_from_this(), capacity = buffer.capacity](char* data) {
            Buffer used = {std::unique_ptr<char, Free>(data), capacity};
            if (auto pool = weak.lock()) pool->GiveBack(std::move(used));
          }};
}

void BufferPool::GiveBack(Buffer buffer) {
  // In a forked child, the lock's holder may be a thread that is gone.
  if (!mutex_.try_lock()) return;
  spare_.push_back(std::move(buffer));
  if (spare_.size() > kMostSpare) spare_.pop_front();
  mutex_.unlock();
}

}  // namespace croupier
