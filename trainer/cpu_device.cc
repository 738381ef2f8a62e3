#include "trainer/cpu_device.h"

#include <cblas.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/status.h"
#include "base/text.h"
#include "trainer/group/collectives.h"

namespace croupier {
namespace {

// The kernel is passed by value, so that the compiler sees that no store
// changes it.
template <typename Kernel>
[[gnu::always_inline]] inline void Loop(const Kernel kernel) {
#pragma omp simd
  for (int64_t i = 0; i < kernel.size; ++i) kernel(i);
}

// Unlike std::visit's table of functions, this dispatch is inlined, and so is
// compiled for AVX2 in VisitWithAvx2.
template <typename... Kernels>
[[gnu::always_inline]] inline void Visit(
    const std::variant<Kernels...>& kernel) {
  ((std::holds_alternative<Kernels>(kernel) ? Loop(std::get<Kernels>(kernel))
                                            : void()),
   ...);
}

[[gnu::target("avx2")]] void VisitWithAvx2(const kernels::Kernel& kernel) {
  Visit(kernel);
}

class CpuDevice final : public Device {
 public:
  std::string kind() const override { return "cpu"; }
  std::string name() const override { return "the CPU"; }

  absl::StatusOr<std::shared_ptr<void>> Allocate(Memory,
                                                 int64_t bytes) override {
    void* memory = std::calloc(std::max<int64_t>(bytes, 1), 1);
    if (memory == nullptr)
      return OverLimit("cannot allocate ", FormatBytes(bytes));
    return std::shared_ptr<void>(memory, std::free);
  }

  absl::StatusOr<std::unique_ptr<Event>> MakeEvent() override {
    return std::make_unique<Event>();
  }

  std::shared_ptr<void> Register(std::string_view memory) override {
    return {const_cast<char*>(memory.data()), [](void*) {}};
  }

  void Copy(Stream, void* to, const void* from, int64_t bytes) override {
    std::memcpy(to, from, bytes);
  }

  void Launch(Stream, const kernels::Kernel& kernel) override {
    __builtin_cpu_supports("avx2") ? VisitWithAvx2(kernel) : Visit(kernel);
  }

  void Multiply(const Product& p) override {
    cblas_sgemm(CblasRowMajor, p.left_transposed ? CblasTrans : CblasNoTrans,
                p.right_transposed ? CblasTrans : CblasNoTrans, p.rows,
                p.columns, p.inner, 1, p.left,
                p.left_transposed ? p.rows : p.inner, p.right,
                p.right_transposed ? p.inner : p.columns, p.add ? 1 : 0, p.out,
                p.columns);
  }

  void Record(Stream, Event&) override {}
  void Wait(Stream, Event&) override {}
  absl::StatusOr<bool> Reached(Event&) override { return true; }

  absl::StatusOr<std::unique_ptr<Collectives>> Connect(Group&, bool) override {
    return Invalid("--collectives nccl needs --device cuda");
  }
};

}  // namespace

std::unique_ptr<Device> MakeCpuDevice(int threads) {
  openblas_set_num_threads(threads);
  return std::make_unique<CpuDevice>();
}

}  // namespace croupier
