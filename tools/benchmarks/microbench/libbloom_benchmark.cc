// The blocked Bloom filter beside libbloom, on the same ten million keys at 1%. Each iteration
// times the two in turn, so that the machine's moods touch both.
#include <bloom.h>

#include <chrono>

#include "tools/benchmarks/microbench/workload.h"
#include "winnow/filter.h"

namespace winnow::microbench {
namespace {

constexpr int kRaceKeys = 10'000'000;
constexpr double kRaceRate = 0.01;

class Libbloom {
 public:
  Libbloom() : ok_(bloom_init(&bloom_, kRaceKeys, kRaceRate) == 0) {}
  Libbloom(const Libbloom&) = delete;
  ~Libbloom() { bloom_free(&bloom_); }

  bool ok() const { return ok_; }
  void Add(std::string_view key) { bloom_add(&bloom_, key.data(), static_cast<int>(key.size())); }
  bool MayContain(std::string_view key) const {
    return bloom_check(&bloom_, key.data(), static_cast<int>(key.size())) == 1;
  }

 private:
  mutable bloom bloom_ = {};
  bool ok_;
};

template <typename Work>
double SecondsFor(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct RaceSeconds {
  void Report(benchmark::State& state) const {
    const double scale = 1e9 / kRaceKeys / static_cast<double>(state.iterations());
    state.counters["libbloom_ns"] = libbloom * scale;
    state.counters["single_ns"] = single * scale;
    state.counters["batch_ns"] = batch * scale;
    state.counters["single_speedup"] = libbloom / single;
    state.counters["batch_speedup"] = libbloom / batch;
  }

  double libbloom = 0;
  double single = 0;
  double batch = 0;
};

void LibbloomRaceAdd(benchmark::State& state) {
  const Keys keys(0, kRaceKeys);
  RaceSeconds seconds;
  for ([[maybe_unused]] auto iteration : state) {
    Libbloom peer;
    auto single = BlockedBloomFilter::Create(kRaceKeys, kRaceRate);
    auto batch = BlockedBloomFilter::Create(kRaceKeys, kRaceRate);
    if (!Require(state, peer.ok() && single.ok() && batch.ok(), "out of memory")) return;
    seconds.libbloom += SecondsFor([&] { keys.ForEach([&](auto key) { peer.Add(key); }); });
    seconds.single += SecondsFor([&] { keys.ForEach([&](auto key) { single->Add(key); }); });
    seconds.batch +=
        SecondsFor([&] { keys.ForEachBatch([&](auto some) { batch->AddBatch(some); }); });
  }
  seconds.Report(state);
}
BENCHMARK(LibbloomRaceAdd)->Iterations(3);

// The argument is how many keys in a hundred are present; they come in random order.
void LibbloomRaceQuery(benchmark::State& state) {
  Libbloom peer;
  auto filter = BlockedBloomFilter::Create(kRaceKeys, kRaceRate);
  if (!Require(state, peer.ok() && filter.ok(), "out of memory")) return;
  const Keys asked(0, kRaceKeys);
  const Keys others(kRaceKeys, kRaceKeys);
  uint64_t present = 0;
  for (size_t i = 0; i < asked.size(); ++i) {
    const bool is_present = Mix(i) % 100 < static_cast<uint64_t>(state.range(0));
    present += is_present;
    peer.Add(is_present ? asked[i] : others[i]);
    filter->Add(is_present ? asked[i] : others[i]);
  }

  RaceSeconds seconds;
  for ([[maybe_unused]] auto iteration : state) {
    uint64_t found[3] = {};
    seconds.libbloom += SecondsFor([&] { found[0] = CountMaybes(peer, asked); });
    seconds.single += SecondsFor([&] { found[1] = CountMaybes(*filter, asked); });
    seconds.batch += SecondsFor([&] { found[2] = CountMaybesInBatches(*filter, asked); });
    const bool right = found[0] >= present && found[1] >= present && found[2] == found[1];
    if (!Require(state, right, "a wrong answer")) return;
  }
  seconds.Report(state);
}
BENCHMARK(LibbloomRaceQuery)->ArgName("present_percent")->DenseRange(0, 100, 50)->Iterations(3);

}  // namespace
}  // namespace winnow::microbench
