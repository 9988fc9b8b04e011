// Does the tasks of protocol.hpp for the process that started it, which ends it after any problem.
#include <fmt/format.h>

#include <chrono>
#include <cstdlib>
#include <functional>
#include <map>
#include <utility>

#include "core/text.hpp"
#include "io/hdf5/helper/dataset.hpp"
#include "io/hdf5/helper/objects.hpp"
#include "io/hdf5/helper/writing.hpp"

namespace isokern::detail::hdf5 {
namespace {

using namespace std::chrono_literals;

/// Without a file for so long, it ends, so that a parent that waits for all its children does not wait for
/// ever.
constexpr auto kLongestRest = 3s;

class Server {
 public:
  explicit Server(int memory_number) : memory_(memory_number) {}

  /// Never unwinds, since HDF5 may crash on closing what has failed.
  [[noreturn]] void run() try {
    checked(H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr));
    register_filters();
    for (Message reply = Message::object();; reply = reply_to(next_request())) send(parent_, reply, [] {});
  } catch (const std::exception&) {
    std::_Exit(0);
  }

 private:
  Message next_request() {
    platform::limit_processor_time(0s);
    const auto deadline = std::chrono::steady_clock::now() + kLongestRest;
    return receive(parent_, [&] {
      if (file_ < 0 && !new_file_ && std::chrono::steady_clock::now() > deadline) throw platform::PeerLost();
    });
  }

  Message reply_to(const Message& request) try {
    const std::string task = request.at("task");
    Message result = new_file_ || task == "create" ? write(task, request) : read(task, request);
    return {{"result", std::move(result)}, {"files", std::exchange(files_reached, {})}};
  } catch (const std::runtime_error& error) {
    return {{"problem", error.what()}};
  } catch (const std::bad_alloc&) {
    return {{"problem", "needs more memory than there is"}};
  }

  Message read(const std::string& task, const Message& request) try {
    allow_time_for(0);
    const std::string path = request.value("path", "");
    if (task == "open" || task == "close") {
      datasets_.clear();
      file_ = Handle();
      if (task == "close") return {};
      allow_memory_for(0);
      // The names of linked files may be relative to it.
      std::error_code removed;
      std::filesystem::current_path(request.at("folder").get<std::string>(), removed);
      file_ = open_file(path);
    }
    if (task == "open" || task == "version") return version_of(file_).content;
    if (task == "object") return describe_object(path);
    if (task == "describe") return describe_dataset(path);
    if (task == "digest") return with_dataset(path, &OpenDataset::digest);
    if (task == "read") return read_rows(request.at("paths"), request.at("first"), request.at("rows"));
    if (task == "texts") return texts(request.at("paths"), request.at("names"));
    allow_time_for_index(file_);
    return names_in(Handle(H5Gopen2(file_, path.c_str(), H5P_DEFAULT)));
  } catch (const Failure& failure) {
    throw Problem(fmt::format("is damaged: {}", failure.what()));
  }

  /// A dataset's number of elements, true for a group, or null.
  Message describe_object(const std::string& path) const {
    const std::optional<Handle> object = find_object(file_, path);
    if (!object) return {};
    if (H5Iget_type(*object) == H5I_GROUP) return true;
    return checked(H5Sget_simple_extent_npoints(Handle(H5Dget_space(*object))));
  }

  Message describe_dataset(const std::string& path) {
    Message description = with_dataset(path, &OpenDataset::describe);
    find_object(file_, path);  // It notes the files on the way.
    return description;
  }

  Message texts(const Message& paths, const Message& names) const {
    Message found = Message::array();
    for (const std::string path : paths) {
      const Handle object = H5Oopen(file_, path.c_str(), H5P_DEFAULT);
      for (const std::string name : names) {
        if (const auto text = find_text(object, name)) found.push_back({path, name, *text});
      }
    }
    return found;
  }

  Message read_rows(const Message& paths, hsize_t first, hsize_t rows) {
    std::span<uint8_t> part(memory_.data(), kSharedBytes / paths.size());
    for (const Message& path : paths) {
      with_dataset(path, [&](OpenDataset& dataset) {
        dataset.read(first, rows, part);
        return Message();
      });
      part = {part.data() + part.size(), part.size()};
    }
    return {};
  }

  template <class Work>
  Message with_dataset(const std::string& path, const Work& work) try {
    return std::invoke(work, datasets_.try_emplace(path, file_, path).first->second);
  } catch (const DatasetFault& fault) {
    throw Problem(fmt::format("has a dataset {} that {}", detail::quoted(path), fault.what()));
  } catch (const Failure& failure) {
    throw Problem(fmt::format("has a dataset {} that is damaged: {}", detail::quoted(path), failure.what()));
  }

  Message write(const std::string& task, const Message& request) {
    if (task == "digest") return new_file_->digest(request.at("path"));
    if (task == "create") new_file_ = std::make_unique<NewFile>(request.at("path"));
    if (task == "set text") new_file_->set_text(request.at("name"), request.at("text"));
    if (task == "append") {
      data_.resize(std::max(data_.size(), request.at("bytes").get<size_t>()));
      parent_.receive(std::span(data_).first(request.at("bytes")), [] {});
      new_file_->append(request.at("path"), request.at("shape"), request.at("dtype"), data_.data());
    }
    if (task == "finish") {
      new_file_->finish();
      new_file_.reset();
    }
    return {};
  }

  platform::ParentProcess parent_;
  platform::SharedMemory memory_;
  Handle file_;
  std::map<std::string, OpenDataset> datasets_;
  std::unique_ptr<NewFile> new_file_;
  std::vector<uint8_t> data_;
};

}  // namespace
}  // namespace isokern::detail::hdf5

int main(int argc, char** argv) try {
  const std::optional<int> memory = argc == 2 ? isokern::detail::parse_number<int>(argv[1]) : std::nullopt;
  if (!memory)
    throw std::invalid_argument("the isokern library starts this program to read and write HDF5 files");
  isokern::detail::hdf5::Server(*memory).run();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
