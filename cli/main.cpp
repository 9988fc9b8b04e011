#include <csignal>
#include <cstdio>
#include <exception>
#include <initializer_list>
#include <new>

#include "isokern/error.hpp"
#include "isokern/files.hpp"
#include "isokern/interrupt.hpp"
#include "options/run.hpp"

namespace {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;
constexpr int kMissingDevice = 3;

volatile std::sig_atomic_t received_signal = 0;

struct Interrupted : std::exception {};

/// The first signal lets the command unwind, which removes its temporary file; a second Ctrl-C ends it at
/// once. Other signals may come twice for one reason, as `timeout` sends them.
void note_signal(int signal) {
  received_signal = signal;
  if (signal == SIGINT) std::signal(signal, SIG_DFL);
}

int report(const char* message, int exit_code) {
  std::fprintf(stderr, "isokern: %s\n", message);
  return exit_code;
}

}  // namespace

int main(int argc, char** argv) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // Under nohup, or in the background, a signal stays ignored.
    if (std::signal(signal, note_signal) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  // A write past the file-size limit should fail like any other write.
  std::signal(SIGXFSZ, SIG_IGN);
  const isokern::Interruptible interruptible([] {
    if (received_signal != 0) throw Interrupted();
  });
  isokern::protect_inputs();
  try {
    const int exit_code = isokern::cli::run(argc, argv);
    return std::fflush(stdout) == 0 ? exit_code : report("cannot write to standard output", kFailed);
  } catch (const Interrupted&) {
    std::signal(received_signal, SIG_DFL);
    return std::raise(received_signal);
  } catch (const isokern::DeviceUnavailable& error) {
    return report(error.what(), kMissingDevice);
  } catch (const isokern::Unsupported& error) {
    return report(error.what(), kMissingDevice);
  } catch (const isokern::OutOfMemory& error) {
    return report(error.what(), kBadInput);
  } catch (const isokern::BackendError& error) {
    return report(error.what(), kFailed);
  } catch (const isokern::Error& error) {
    return report(error.what(), kBadInput);
  } catch (const std::bad_alloc&) {
    return report("there is not enough memory", kBadInput);
  } catch (const std::exception& error) {
    return report(error.what(), kFailed);
  }
}
