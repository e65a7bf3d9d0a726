#include "runtime/cpu/thread_pool.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace halokern::detail::cpu {
namespace {

struct Job {
  Job(const std::function<void(int)>& task, int count, int threads)
      : task(task), count(count), threads(threads), places(threads - 1) {
    std::fegetenv(&environment);
    sched_getaffinity(0, sizeof cores, &cores);
  }

  // Takes ever shorter runs of tasks: long ones stream well, and short ones even out the end.
  void work() {
    for (int first = next; first < count;) {
      const int end = first + std::max(1, (count - first) / (2 * threads));
      if (!next.compare_exchange_weak(first, end)) continue;
      for (int index = first; index < end; ++index) task(index);
      first = next;
    }
  }

  const std::function<void(int)>& task;
  const int count, threads;
  int places;               // for further helpers; under the pool's mutex
  std::fenv_t environment;  // flush-to-zero and the rounding mode must not differ by thread
  cpu_set_t cores{};        // a worker goes where the caller may, whoever started it
  std::atomic<int> next = 0, helpers = 0;
};

// Waking a thread takes longer than many calls, so threads stay awake for a moment.
template <class Condition>
bool holds_soon(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

// Threads that start meanwhile never take a signal that is meant for the program.
class WithoutSignals {
 public:
  WithoutSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF})
      sigdelset(&blocked, own);
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  ~WithoutSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  WithoutSignals(const WithoutSignals&) = delete;
  WithoutSignals& operator=(const WithoutSignals&) = delete;

 private:
  sigset_t before_;
};

class Pool {
 public:
  void run(Job& job) {
    {
      const std::lock_guard lock(mutex_);
      grow_to(job.places);
      open_jobs_.push_back(&job);
      has_open_job_ = true;
    }
    for (int i = 1; i < job.threads; ++i) opened_.notify_one();
    job.work();
    {
      const std::lock_guard lock(mutex_);
      close(job);
    }
    auto done = [&] { return job.helpers == 0; };
    if (holds_soon(done)) return;
    std::unique_lock lock(mutex_);
    left_.wait(lock, done);
  }

 private:
  void grow_to(int workers) try {
    for (; workers_ < workers; ++workers_) {
      const WithoutSignals quiet;
      std::thread([this] { serve(); }).detach();
    }
  } catch (const std::system_error&) {
    return;  // the threads that exist do the work
  }

  void close(const Job& job) {
    open_jobs_.erase(std::remove(open_jobs_.begin(), open_jobs_.end(), &job), open_jobs_.end());
    has_open_job_ = !open_jobs_.empty();
  }

  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "halokern");
    auto has_work = [&] { return has_open_job_.load(); };
    for (cpu_set_t cores{};;) {
      holds_soon(has_work);
      std::unique_lock lock(mutex_);
      opened_.wait(lock, has_work);
      Job& job = *open_jobs_.front();
      ++job.helpers;
      if (--job.places == 0) close(job);
      lock.unlock();

      std::fesetenv(&job.environment);
      if (!CPU_EQUAL(&cores, &job.cores)) {
        cores = job.cores;
        sched_setaffinity(0, sizeof cores, &cores);
      }
      job.work();

      lock.lock();
      if (--job.helpers == 0) left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable opened_, left_;
  std::vector<Job*> open_jobs_;
  std::atomic<bool> has_open_job_ = false;
  int workers_ = 0;
};

// Never destroyed: its threads outlive main, and a forked child must not touch its locks.
std::atomic<Pool*> the_pool = nullptr;

Pool& pool() {
  [[maybe_unused]] static const int prepared = [] {
    stay_loaded();
    return pthread_atfork(nullptr, nullptr, [] { the_pool = nullptr; });
  }();
  Pool* existing = the_pool;
  if (existing != nullptr) return *existing;
  auto fresh = std::make_unique<Pool>();
  return the_pool.compare_exchange_strong(existing, fresh.get()) ? *fresh.release() : *existing;
}

}  // namespace

void stay_loaded() {
  Dl_info self;
  if (dladdr(&the_pool, &self) != 0)
    dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

void run_on_pool(int count, int threads, const std::function<void(int)>& task) {
  Job job(task, count, threads);
  threads > 1 ? pool().run(job) : job.work();
}

}  // namespace halokern::detail::cpu
