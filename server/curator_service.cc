#include "server/curator_service.h"

#include "proto/curator.grpc.pb.h"
#include "selector/annotate/annotate_call.h"
#include "selector/inspect/describe_values.h"
#include "selector/inspect/find_keys.h"
#include "server/upload_reactor.h"

namespace croupier {
namespace {

using Context = grpc::CallbackServerContext;
using Unary = grpc::ServerUnaryReactor;

class CuratorService final : public v1::Curator::CallbackService {
 public:
  explicit CuratorService(Backend& backend) : backend_(backend) {}

 private:
  grpc::ServerReadReactor<v1::AnnotateRequest>* Annotate(
      Context* context, v1::AnnotateResponse* response) override {
    auto call = std::make_shared<AnnotateCall>(backend_.store,
                                               Backend::CancelOf(context));
    return new UploadReactor<v1::AnnotateRequest>(
        backend_, context, "Annotate",
        [call = std::move(call),
         response](v1::AnnotateRequest request) -> absl::StatusOr<bool> {
          CROUPIER_ASSIGN_OR_RETURN(auto answer,
                                    call->Handle(std::move(request)));
          if (!answer) return false;
          *response = *std::move(answer);
          return true;
        });
  }

  Unary* FindKeys(Context* context, const v1::FindKeysRequest* request,
                  v1::FoundKeys* response) override {
    return backend_.Run(backend_.scan_pool, context, "FindKeys", [=, this] {
      return Assign(croupier::FindKeys(backend_.store.catalog(), *request,
                                       Backend::CancelOf(context)),
                    *response);
    });
  }

  Unary* DescribeValues(Context* context,
                        const v1::DescribeValuesRequest* request,
                        v1::ValueStats* response) override {
    return backend_.Run(
        backend_.scan_pool, context, "DescribeValues", [=, this] {
          return Assign(
              croupier::DescribeValues(backend_.store.catalog(), *request,
                                       Backend::CancelOf(context)),
              *response);
        });
  }

  Backend& backend_;
};

}  // namespace

std::shared_ptr<grpc::Service> MakeCuratorService(Backend& backend) {
  return std::make_shared<CuratorService>(backend);
}

}  // namespace croupier
