// Writes the sample store in the latest format. The copies in tests/golden, `store` for version 1
// and `store-vN` for the others, each stand for a format, and are not written again once it has
// been released.
#include <iostream>

#include "tests/golden/sample_store.h"

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 2 ? winnow::test::WriteSampleStore(argv[1])
                : absl::InvalidArgumentError("usage: write_sample_store NEW_FOLDER");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
