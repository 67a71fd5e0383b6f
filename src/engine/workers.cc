#include "engine/workers.h"

#include <condition_variable>
#include <deque>
#include <thread>
#include <utility>

namespace muster {
namespace {

class ThreadPool final : public Workers {
 public:
  void submit(Job job) override {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
    if (++unfinished_ > threads_.size()) {
      threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
    job_added_.notify_one();
  }

  void complete(Duration limit) override {
    std::unique_lock lock(mutex_);
    job_ended_.wait_for(lock, limit, [&] { return !completions_.empty(); });
    const std::vector<Completion> ended = std::exchange(completions_, {});
    lock.unlock();
    for (const Completion& completion : ended) completion();
  }

 private:
  void work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (job_added_.wait(lock, stop, [&] { return !jobs_.empty(); }) && !stop.stop_requested()) {
      const Job job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      Completion completion = job();
      lock.lock();
      --unfinished_;
      completions_.push_back(std::move(completion));
      job_ended_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any job_added_;
  std::condition_variable job_ended_;
  std::deque<Job> jobs_;
  std::vector<Completion> completions_;
  std::size_t unfinished_ = 0;
  std::vector<std::jthread> threads_;  // last, so that they end before the rest is destroyed
};

}  // namespace

std::unique_ptr<Workers> make_thread_pool() { return std::make_unique<ThreadPool>(); }

}  // namespace muster
