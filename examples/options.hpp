#pragma once

#include <cstdio>
#include <isokern/isokern.hpp>
#include <string>

/// Runs an example on the device that `--device D` names, with the threads of `--threads N`.
inline int run_example(int argc, char** argv, void (*example)(const isokern::Device&)) try {
  for (int k = 1; k < argc; k += 2) {
    const std::string flag = argv[k];
    if (k + 1 == argc || (flag != "--device" && flag != "--threads"))
      throw isokern::InvalidArgument("the options are --device D and --threads N");
    if (flag == "--device") isokern::set_default_device(argv[k + 1]);
    if (flag == "--threads")
      isokern::set_threads(std::atoi(argv[k + 1]));  // NOLINT(bugprone-unchecked-string-to-number-conversion)
  }
  example(isokern::default_device());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
