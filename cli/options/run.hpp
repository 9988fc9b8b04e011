#pragma once

namespace isokern::cli {

/// Parses the command line, runs the command and returns its exit code.
int run(int argc, char** argv);

}  // namespace isokern::cli
