#include "io/hdf5/output.hpp"

#include "io/file.hpp"
#include "io/hdf5/helpers.hpp"
#include "isokern/detail/threads.hpp"

namespace isokern::detail {

using hdf5::Helper;
using hdf5::Job;
using hdf5::Message;

struct Hdf5Output::State {
  explicit State(const std::filesystem::path& path)
      : output(path), helper(hdf5::take_spare_helper(Job::writing)) {
    try {
      if (helper) helper->ask({{"task", "close"}});
    } catch (const platform::PeerLost&) {
      helper.reset();
    }
    if (!helper) helper = std::make_unique<Helper>(Job::writing);
    ask({{"task", "create"}, {"path", std::filesystem::absolute(output.temporary_path()).string()}});
  }

  Message ask(const Message& request, std::span<const uint8_t> data = {}) const try {
    if (!helper->is_ours()) output.fail("it was begun before this process was forked");
    return helper->ask(request, data);
  } catch (const hdf5::Problem& problem) {
    output.fail(problem.what());
  } catch (const platform::PeerLost&) {
    output.fail("the process that writes HDF5 has ended");
  }

  OutputFile output;
  std::unique_ptr<Helper> helper;
};

Hdf5Output::Hdf5Output(const std::filesystem::path& path) : state_(std::make_unique<State>(path)) {}

Hdf5Output::~Hdf5Output() = default;

void Hdf5Output::append(const std::string& dataset, const Array& part) {
  InterruptScope::poll();
  const Array host = part.to(Device()).contiguous();
  const auto bytes = static_cast<size_t>(host.size() * itemsize(host.dtype()));
  state_->ask({{"task", "append"},
               {"path", dataset},
               {"shape", host.shape()},
               {"dtype", host.dtype()},
               {"bytes", bytes}},
              {static_cast<const uint8_t*>(host.raw_data()), bytes});
}

void Hdf5Output::set_attribute(const char* name, const std::string& text) {
  state_->ask({{"task", "set text"}, {"name", name}, {"text", text}});
}

std::string Hdf5Output::digest(const std::string& dataset) {
  return state_->ask({{"task", "digest"}, {"path", dataset}});
}

void Hdf5Output::commit() {
  state_->ask({{"task", "finish"}});
  hdf5::rest(std::move(state_->helper));
  state_->output.commit();
}

}  // namespace isokern::detail
