#ifndef CROUPIER_SERVER_BACKEND_H_
#define CROUPIER_SERVER_BACKEND_H_

#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <string_view>
#include <thread>

#include "base/thread_pool.h"
#include "engine/partition_cache.h"
#include "selector/pipelines.h"
#include "server/access.h"
#include "server/call_end.h"
#include "server/options.h"
#include "server/quota.h"
#include "server/streams/frame_writer.h"
#include "storage/store.h"

namespace croupier {

// Moves an answer into the call's response, or returns its error.
template <typename Response>
absl::Status Assign(absl::StatusOr<Response> answer, Response& response) {
  if (answer.ok()) response = std::move(*answer);
  return answer.status();
}

// What the gRPC services share. No reaction blocks: each kind of work has a
// pool of its own, so that a slow sync or a long scan cannot hold up a stream.
struct Backend {
  using Context = grpc::CallbackServerContext;

  Backend(Store& store, Metrics& metrics, Access access,
          const ServerOptions& options)
      : store(store),
        metrics(metrics),
        access(std::move(access)),
        cache(options.cache_bytes, /*read_threads=*/4),
        pipelines(store, cache),
        streams(options.max_streams) {}

  CallEnd EndOf(Context* context, std::string_view method) const {
    return {*context, method, metrics, store.read_only()};
  }

  // Fails on a replica that has no copy yet, which must not pass for a server
  // that has no data.
  absl::Status CheckReady() const {
    if (ready) return absl::OkStatus();
    return Conflict(
        "this replica has no copy of its primary's data yet; `croupier status` "
        "says why");
  }

  // Serves a call that has one answer, by running `answer` on `queue`.
  grpc::ServerUnaryReactor* Run(const TaskQueue& queue, Context* context,
                                std::string_view method,
                                std::function<absl::Status()> answer) const {
    if (absl::Status status = CheckReady(); !status.ok())
      answer = [status] { return status; };
    return RunEvenIfEmpty(queue, context, method, std::move(answer));
  }

  // Does the same, but also on a replica that has no copy yet.
  grpc::ServerUnaryReactor* RunEvenIfEmpty(
      const TaskQueue& queue, Context* context, std::string_view method,
      std::function<absl::Status()> answer) const {
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    queue.Schedule(
        [reactor, end = EndOf(context, method), answer = std::move(answer)] {
          reactor->Finish(end(answer()));
        });
    return reactor;
  }

  // Serves a call that streams frames. `open` runs on `queue`, and returns
  // their source.
  template <typename Message>
  grpc::ServerWriteReactor<Message>* Send(
      TaskQueue queue, Context* context, std::string_view method,
      typename FrameWriter<Message>::Open open) {
    if (absl::Status status = CheckReady(); !status.ok())
      open = [status] { return status; };
    return new FrameWriter<Message>(std::move(queue), frame_pool, streams,
                                    EndOf(context, method), std::move(open));
  }

  // Returns the queue for a call that reads a run and may then change it. One
  // run's calls take turns, and so need no lock. With no run, `otherwise`
  // serves.
  TaskQueue QueueOfRun(const std::string& run, ThreadPool& otherwise) {
    return run.empty() ? TaskQueue(otherwise) : TaskQueue(run_pool, run);
  }

  static std::function<bool()> CancelOf(Context* context) {
    return [context] { return context->IsCancelled(); };
  }

  Store& store;
  Metrics& metrics;
  const Access access;
  std::atomic<bool> ready = store.database().has_data();
  PartitionCache cache;
  Pipelines pipelines;
  Quota streams;
  // This quota counts the open appends and selections.
  Quota uploads{64};
  // Every rank of a job may wait in a call to link.
  Quota links{kMaxReportingRanks};

  ThreadPool frame_pool{
      std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 4, 32)};
  ThreadPool write_pool{4};
  ThreadPool delete_pool{4};
  ThreadPool scan_pool{4};
  ThreadPool run_pool{8};
  // This pool is for calls that need no disk, so that a busy server can still
  // report its state.
  ThreadPool quick_pool{1};
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_BACKEND_H_
