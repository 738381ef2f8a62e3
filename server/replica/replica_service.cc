#include "server/replica/replica_service.h"

#include "proto/replica.grpc.pb.h"
#include "server/backend.h"
#include "storage/replica/original.h"

namespace croupier {
namespace {

using Context = grpc::CallbackServerContext;
using Unary = grpc::ServerUnaryReactor;

class ReplicaService final : public v1::Replicas::CallbackService {
 public:
  explicit ReplicaService(Backend& backend)
      : backend_(backend), original_(backend.store.database()) {}

 private:
  Unary* ListFiles(Context* context, const v1::ListFilesRequest* request,
                   v1::FolderListing* response) override {
    return backend_.Run(pool_, context, "ListFiles", [=, this] {
      return Assign(original_.List(*request), *response);
    });
  }

  Unary* ReadFile(Context* context, const v1::ReadFileRequest* request,
                  v1::FilePiece* response) override {
    return backend_.Run(pool_, context, "ReadFile", [=, this] {
      return Assign(original_.Read(*request), *response);
    });
  }

  Backend& backend_;
  Original original_;
  ThreadPool pool_{4};
};

}  // namespace

std::shared_ptr<grpc::Service> MakeReplicaService(Backend& backend) {
  return std::make_shared<ReplicaService>(backend);
}

}  // namespace croupier
