// Letting other Python threads run while this one is in the engine.
#pragma once

#include <cxxabi.h>
#include <pybind11/pybind11.h>
#include <unistd.h>

#include <memory>
#include <utility>

namespace winnow::python {

// Makes a call into the interpreter that may have to take the GIL. Once Python is shutting down,
// that ends a daemon thread with pthread_exit, and unwinding through C++ would abort the process.
// So such a thread stops here until the process is gone. That exception has no object, which
// UBSan takes for a null reference.
template <typename Call>
__attribute__((no_sanitize("null"))) auto OrParkAtShutdown(const Call& call) {
  try {
    return call();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

// The GIL is released for as long as this lives.
class ReleasedGil {
 public:
  ReleasedGil() : thread_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ~ReleasedGil() { Acquire(); }

  // Holds the GIL again while `work` runs, which must not throw.
  template <typename Work>
  void Suspend(const Work& work) {
    Acquire();
    OrParkAtShutdown(work);
    thread_ = PyEval_SaveThread();
  }

 private:
  // Not inlined: a destructor that cannot throw must not be the frame that catches the unwinding.
  [[gnu::noinline]] void Acquire() {
    OrParkAtShutdown([&] { PyEval_RestoreThread(thread_); });
  }

  PyThreadState* thread_;
};

// `work` must not touch a Python object.
template <typename Work>
auto WithoutGil(const Work& work) {
  const ReleasedGil released;
  return work();
}

// A value that one thread may change under the GIL while another reads it without. The change then
// goes to a copy. Every method needs the GIL, and so does dropping a share.
template <typename Value>
class CopyOnWrite {
 public:
  explicit CopyOnWrite(Value value = {}) : value_(std::make_shared<Value>(std::move(value))) {}

  const Value& get() const { return *value_; }
  std::shared_ptr<const Value> Share() const { return value_; }
  Value& Edit() {
    if (value_.use_count() > 1) value_ = std::make_shared<Value>(*value_);
    return *value_;
  }

 private:
  std::shared_ptr<Value> value_;
};

}  // namespace winnow::python
