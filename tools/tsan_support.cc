// Linked into every program under TSan. The libraries are prebuilt without it,
// so it sees neither absl::Mutex nor gRPC's atomics. This shows it the locks
// and the way from an operation to its reaction, and has it overlook gRPC's own
// state.

#include <dlfcn.h>

#include "absl/base/internal/spinlock_wait.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"

#pragma clang diagnostic ignored "-Wreserved-identifier"
extern "C" {
void __tsan_acquire(void* address);
void __tsan_release(void* address);
void AnnotateIgnoreReadsBegin(const char* file, int line);
void AnnotateIgnoreReadsEnd(const char* file, int line);

const char* __tsan_default_options() {
  return "ignore_noninstrumented_modules=1:halt_on_error=1:atexit_sleep_ms=0";
}

const char* __tsan_default_suppressions() {
  return "race_top:include/grpcpp/\n"
         // gRPC's own strings, whose template code comes from the program.
         "race:send_goaway\n"
         // gRPC shuts down in the background, and may not be done at exit.
         "thread:libgpr.so\n"
         "called_from_lib:libgrpc.so\n"
         "called_from_lib:libgrpc++.so\n"
         "called_from_lib:libgpr.so\n"
         "called_from_lib:libprotobuf.so\n";
}
}

// The library's own definition of the member function that this stands in.
#define CROUPIER_ORIGINAL(Type, mangled) \
  static const auto original = reinterpret_cast<Type>(dlsym(RTLD_NEXT, mangled))
#define CROUPIER_ABSL "_ZN4absl12lts_20260107"
#define CROUPIER_TIMEOUT "NS0_24synchronization_internal13KernelTimeoutE"

namespace absl {
ABSL_NAMESPACE_BEGIN

using synchronization_internal::KernelTimeout;

void Mutex::lock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  CROUPIER_ORIGINAL(void (*)(Mutex*), CROUPIER_ABSL "5Mutex4lockEv");
  original(this);
  __tsan_acquire(this);
}

bool Mutex::try_lock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  CROUPIER_ORIGINAL(bool (*)(Mutex*), CROUPIER_ABSL "5Mutex8try_lockEv");
  const bool locked = original(this);
  if (locked) __tsan_acquire(this);
  return locked;
}

void Mutex::unlock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  CROUPIER_ORIGINAL(void (*)(Mutex*), CROUPIER_ABSL "5Mutex6unlockEv");
  __tsan_release(this);
  original(this);
}

bool Mutex::AwaitCommon(const Condition& cond, KernelTimeout t) {
  CROUPIER_ORIGINAL(bool (*)(Mutex*, const Condition&, KernelTimeout),
                    CROUPIER_ABSL
                    "5Mutex11AwaitCommonERKNS0_9ConditionE" CROUPIER_TIMEOUT);
  __tsan_release(this);
  const bool result = original(this, cond, t);
  __tsan_acquire(this);
  return result;
}

bool Mutex::LockWhenCommon(const Condition& cond, KernelTimeout t, bool write) {
  CROUPIER_ORIGINAL(
      bool (*)(Mutex*, const Condition&, KernelTimeout, bool), CROUPIER_ABSL
      "5Mutex14LockWhenCommonERKNS0_9ConditionE" CROUPIER_TIMEOUT "b");
  const bool result = original(this, cond, t, write);
  __tsan_acquire(this);
  return result;
}

bool CondVar::WaitCommon(Mutex* mutex, KernelTimeout t) {
  CROUPIER_ORIGINAL(bool (*)(CondVar*, Mutex*, KernelTimeout), CROUPIER_ABSL
                    "7CondVar10WaitCommonEPNS0_5MutexE" CROUPIER_TIMEOUT);
  __tsan_release(mutex);
  const bool result = original(this, mutex, t);
  __tsan_acquire(mutex);
  return result;
}

void Notification::Notify() {
  CROUPIER_ORIGINAL(void (*)(Notification*),
                    CROUPIER_ABSL "12Notification6NotifyEv");
  __tsan_release(this);
  original(this);
}

void Notification::WaitForNotification() const {
  CROUPIER_ORIGINAL(
      void (*)(const Notification*),
      "_ZNK4absl12lts_2026010712Notification19WaitForNotificationEv");
  original(this);
  __tsan_acquire(const_cast<Notification*>(this));
}

// A thread that finds another within call_once waits here.
uint32_t base_internal::SpinLockWait(std::atomic<uint32_t>* word, int count,
                                     const SpinLockWaitTransition transitions[],
                                     SchedulingMode mode) {
  CROUPIER_ORIGINAL(decltype(&SpinLockWait), CROUPIER_ABSL
                    "13base_internal12SpinLockWaitEPSt6atomicIjEiP"
                    "KNS1_22SpinLockWaitTransitionENS1_14SchedulingModeE");
  const uint32_t result = original(word, count, transitions, mode);
  __tsan_acquire(word);
  return result;
}

// Any thread may test a condition, in the midst of locking or unlocking.
bool Condition::Eval() const {
  CROUPIER_ORIGINAL(bool (*)(const Condition*),
                    "_ZNK4absl12lts_202601079Condition4EvalEv");
  AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
  const bool result = original(this);
  AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
  return result;
}

ABSL_NAMESPACE_END
}  // namespace absl

// What a thread did before it started an operation comes before the reaction to
// it. gRPC passes the operation's tag through both of these.
extern "C" int grpc_call_start_batch(void* call, const void* ops, size_t count,
                                     void* tag, void* reserved) {
  CROUPIER_ORIGINAL(decltype(&grpc_call_start_batch), "grpc_call_start_batch");
  __tsan_release(tag);
  return original(call, ops, count, tag, reserved);
}

#define CROUPIER_END_OP                                                      \
  "_Z14grpc_cq_end_opP21grpc_completion_queuePvN4absl12lts_202601076StatusE" \
  "PFvS1_P18grpc_cq_completionES1_S6_b"

void EndOp(void* queue, void* tag, void* status, void* done, void* argument,
           void* storage, bool internal) asm(CROUPIER_END_OP);

void EndOp(void* queue, void* tag, void* status, void* done, void* argument,
           void* storage, bool internal) {
  CROUPIER_ORIGINAL(decltype(&EndOp), CROUPIER_END_OP);
  __tsan_acquire(tag);
  original(queue, tag, status, done, argument, storage, internal);
}
