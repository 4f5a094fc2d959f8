// Wrote tests/golden/store. That copy stands for a released format, and is never written again.
#include <iostream>

#include "tests/golden/sample_store.h"

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 2 ? winnow::test::WriteSampleStore(argv[1])
                : absl::InvalidArgumentError("usage: write_sample_store NEW_FOLDER");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
