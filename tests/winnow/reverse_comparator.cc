#include <leveldb/comparator.h>
#include <leveldb/slice.h>

namespace winnow::test {
namespace {

class Reverse final : public leveldb::Comparator {
 public:
  int Compare(const leveldb::Slice& left, const leveldb::Slice& right) const override {
    return right.compare(left);
  }
  const char* Name() const override { return "example.Reverse"; }
  void FindShortestSeparator(std::string*, const leveldb::Slice&) const override {}
  void FindShortSuccessor(std::string*) const override {}
};

}  // namespace

const leveldb::Comparator* ReverseComparator() {
  static const Reverse comparator;
  return &comparator;
}

}  // namespace winnow::test
