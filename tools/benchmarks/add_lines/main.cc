// The C++ side of tools/pipelines.sh arrays: adds a file's lines to a new set, so many to a call.
// Prints how many were new, and the nanoseconds from opening the store to having closed it.
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "winnow/set.h"

namespace {

absl::StatusOr<size_t> AddAll(const char* folder, std::span<const std::string_view> lines,
                              size_t per_call) {
  const auto db = winnow::DB::Open(folder);
  if (!db.ok()) return db.status();
  absl::StatusOr<winnow::Set> set = winnow::Set::Open(**db);
  if (!set.ok()) return set.status();
  size_t new_lines = 0;
  for (size_t first = 0; first < lines.size(); first += per_call) {
    const auto flags = set->AddMany(lines.subspan(first, std::min(per_call, lines.size() - first)));
    if (!flags.ok()) return flags.status();
    new_lines += std::ranges::count(*flags, 1);
  }
  if (absl::Status closed = (*db)->Close(); !closed.ok()) return closed;
  return new_lines;
}

}  // namespace

int main(int argc, char** argv) {
  std::string text;
  const size_t per_call = argc == 4 ? std::strtoull(argv[3], nullptr, 10) : 0;
  if (std::ifstream file; per_call == 0 || (file.open(argv[1]), !std::getline(file, text, '\0'))) {
    std::cerr << "Usage: add_lines FILE NEW_FOLDER LINES_PER_CALL\n";
    return 2;
  }
  std::vector<std::string_view> lines;
  for (size_t start = 0, end; (end = text.find('\n', start)) != text.npos; start = end + 1)
    lines.emplace_back(&text[start], end - start);

  const auto began = std::chrono::steady_clock::now();
  const absl::StatusOr<size_t> new_lines = AddAll(argv[2], lines, per_call);
  const std::chrono::nanoseconds took = std::chrono::steady_clock::now() - began;
  if (!new_lines.ok()) {
    std::cerr << new_lines.status() << "\n";
    return 1;
  }
  std::cout << *new_lines << " " << took.count() << "\n";
}
