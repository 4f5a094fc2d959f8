// A crawler's whole state in one store, for any number of threads and with no lock of its own. Each
// step is one transaction, so a kill at any moment leaves every URL that was seen queued or done.
//
//   seen/URL                the URL is known; once it is fetched, this expires when it is due again
//   queue/URL               it waits to be fetched; URLs of one host sort together
//   lease/HOST              a worker is fetching from the host; this expires if the worker dies
//   count/seen, count/done  counters
#pragma once

#include <winnow/db.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/clock.h"

namespace crawler {

class Frontier {
 public:
  // Returns the links on a page.
  using Fetch = std::function<std::vector<std::string>(const std::string& url)>;

  Frontier(winnow::DB& db, absl::Duration fresh_for, absl::Duration lease_time)
      : db_(db), fresh_for_(fresh_for), lease_time_(lease_time) {}

  // Queues those of the URLs that are new, or are due again.
  absl::Status Discover(const std::vector<std::string>& urls) {
    return db_.Transact(
        [&](winnow::Transaction& transaction) { return Enqueue(transaction, urls); });
  }

  // Fetches pages until the queue is empty.
  absl::Status Crawl(const Fetch& fetch) {
    for (std::string from = "queue/";;) {
      const auto queue = db_.NewIterator({.prefix = "queue/"});
      queue->Seek(from);
      if (!queue->Valid()) queue->SeekToFirst();
      if (!queue->Valid()) return queue->status();
      const std::string url(queue->key().substr(sizeof "queue/" - 1));
      // Hosts take turns: '0' is the byte after '/', so the next seek passes this host's URLs.
      from = "queue/" + HostOf(url) + "0";

      const absl::StatusOr<bool> is_mine = Lease(url);
      if (!is_mine.ok()) return is_mine.status();
      if (!*is_mine) {
        absl::SleepFor(absl::Microseconds(100));
      } else if (absl::Status status = Finish(url, fetch(url)); !status.ok()) {
        return status;
      }
    }
  }

 private:
  // "https://example.com" for "https://example.com/page". Every URL here has a path.
  static std::string HostOf(const std::string& url) {
    return url.substr(0, url.find('/', url.find("//") + 2));
  }

  static absl::Status Enqueue(winnow::Transaction& transaction,
                              const std::vector<std::string>& urls) {
    for (const std::string& url : urls) {
      const absl::StatusOr<bool> is_seen = transaction.Contains("seen/" + url);
      if (!is_seen.ok()) return is_seen.status();
      if (*is_seen) continue;
      transaction.Put("seen/" + url, "");
      transaction.Put("queue/" + url, "");
      transaction.Add("count/seen", 1);
    }
    return absl::OkStatus();
  }

  // False if another worker has the host, or has already fetched the URL.
  absl::StatusOr<bool> Lease(const std::string& url) {
    winnow::WriteBatch batch;
    batch.Expect("queue/" + url, "");
    batch.Expect("lease/" + HostOf(url), std::nullopt);
    batch.Put("lease/" + HostOf(url), url, lease_time_);
    return db_.WriteIf(batch);
  }

  absl::Status Finish(const std::string& url, const std::vector<std::string>& links) {
    return db_.Transact([&](winnow::Transaction& transaction) {
      // If the lease ran out during the fetch, another worker may have finished the URL, or may
      // have the host now.
      const absl::StatusOr<bool> is_queued = transaction.Contains("queue/" + url);
      if (!is_queued.value_or(false)) return is_queued.status();
      if (transaction.Get("lease/" + HostOf(url)).value_or(std::nullopt) == url) {
        transaction.Delete("lease/" + HostOf(url));
      }
      transaction.Delete("queue/" + url);
      transaction.Put("seen/" + url, "", fresh_for_);
      transaction.Add("count/done", 1);
      return Enqueue(transaction, links);
    });
  }

  winnow::DB& db_;
  const absl::Duration fresh_for_;
  const absl::Duration lease_time_;
};

}  // namespace crawler
