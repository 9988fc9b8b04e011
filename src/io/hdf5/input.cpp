#include "io/hdf5/input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "core/text.hpp"

namespace isokern::detail::hdf5 {
namespace {

std::atomic<uint64_t> inputs_opened{0};

/// A path that leads another process to the same file, which /dev/stdin and /proc/self do not.
std::string path_for_helper(const std::filesystem::path& path) {
  std::string whole = std::filesystem::absolute(path);
  if (!whole.starts_with("/dev/") && !whole.starts_with("/proc/")) return whole;
  std::error_code absent;
  return std::filesystem::canonical(path, absent);
}

template <class Value>
std::optional<Value> unless_null(const Message& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<Value>());
}

int64_t row_bytes(const Dataset& dataset) {
  return dataset.item_bytes * (dataset.shape.size() == 2 ? dataset.shape[1] : 1);
}

}  // namespace

Input::Input(const InputFile& file, const std::filesystem::path& path)
    : file_(&file), path_(path_for_helper(path)), number_(++inputs_opened) {
  std::error_code removed;
  folder_ = std::filesystem::current_path(removed);
  version_ = ask({{"task", "version"}});
}

// The file is closed at once, since its lock keeps other programs from writing it.
Input::~Input() {
  try {
    while (std::unique_ptr<Helper> helper = take_helper_of(number_)) {
      helper->ask({{"task", "close"}});
      helper->reader = 0;
      rest(std::move(helper));
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the helper's end has closed it too.
  }
}

Message Input::try_to_ask(Helper& helper, const Message& request) const try {
  if (helper.reader != number_) {
    const Message version =
        helper.ask_interruptibly({{"task", "open"}, {"path", path_}, {"folder", folder_}});
    if (!version_.is_null() && version != version_) refuse("was changed while it was read");
    helper.reader = number_;
  }
  return helper.ask_interruptibly(request);
} catch (const Problem& problem) {
  refuse(problem.what());
}

void Input::ask(const Message& request, FunctionRef<void(Message&, const uint8_t*)> use) const {
  std::unique_ptr<Helper> helper = take_helper_of(number_);
  if (!helper) helper = take_spare_helper(Job::reading);
  // Only the loss of a new helper is sure to be this file's doing.
  for (bool is_new = false; !is_new; helper.reset()) {
    is_new = !helper;
    if (is_new) helper = std::make_unique<Helper>(Job::reading);
    try {
      Message result = try_to_ask(*helper, request);
      use(result, helper->rows_read());
      return rest(std::move(helper));
    } catch (const platform::PeerLost&) {
      continue;
    } catch (const Message::exception&) {
      continue;
    }
  }
  refuse("is damaged, so that the HDF5 library crashes or hangs on it");
}

Message Input::ask(const Message& request) const {
  Message kept;
  ask(request, [&](Message& result, const uint8_t*) { kept = std::move(result); });
  return kept;
}

Object Input::object(const std::string& path) const {
  const Message found = ask({{"task", "object"}, {"path", path}});
  if (found.is_number()) return {Object::Kind::dataset, found.get<int64_t>()};
  return {found.is_null() ? Object::Kind::none : Object::Kind::group};
}

std::vector<std::string> Input::names_in(const std::string& group) const {
  return ask({{"task", "names"}, {"path", group}}).get<std::vector<std::string>>();
}

std::vector<std::array<std::string, 3>> Input::texts(const std::vector<std::string>& paths,
                                                     const std::vector<std::string>& names) const {
  return ask({{"task", "texts"}, {"paths", paths}, {"names", names}});
}

std::optional<std::string> Input::text(const std::string& name) const {
  const auto found = texts({"/"}, {name});
  return found.empty() ? std::nullopt : std::optional(found[0][2]);
}

Dataset Input::dataset(const std::string& path) const {
  const Message found = ask({{"task", "describe"}, {"path", path}});
  std::vector<Member> members;
  for (const Message& member : found.at("members")) {
    members.push_back({member.at("name"), unless_null<DType>(member.at("dtype")), member.at("offset"),
                       member.at("is_big_endian")});
  }
  std::optional<std::string> version = unless_null<std::string>(found.at("version"));
  if (version) *version += version_.dump();
  return {.path = path,
          .shape = found.at("shape").get<Shape>(),
          .dtype = unless_null<DType>(found.at("dtype")),
          .members = std::move(members),
          .item_bytes = found.at("item_bytes"),
          .chunk_rows = found.at("chunk_rows"),
          .version = version};
}

std::string Input::digest(const Dataset& dataset) const {
  return ask({{"task", "digest"}, {"path", dataset.path}});
}

int64_t Input::most_rows(std::span<const Dataset> datasets) {
  int64_t rows = INT64_MAX;
  for (const Dataset& dataset : datasets) {
    rows = std::min(rows, kSharedBytes / std::ssize(datasets) / row_bytes(dataset));
    // HDF5 takes kilobytes of memory for each chunk that a read touches.
    if (dataset.chunk_rows > 0) rows = std::min(rows, std::min(rows, dataset.chunk_rows) * 512);
  }
  return rows;
}

void Input::read(std::span<const Dataset> datasets, int64_t first, int64_t rows,
                 FunctionRef<void(std::span<const uint8_t* const>)> use) const {
  Message request = {{"task", "read"}, {"first", first}, {"rows", rows}};
  for (const Dataset& dataset : datasets) request["paths"].push_back(dataset.path);
  ask(request, [&](Message&, const uint8_t* memory) {
    std::vector<const uint8_t*> parts(datasets.size());
    for (size_t part = 0; part < parts.size(); ++part)
      parts[part] = memory + part * (kSharedBytes / parts.size());
    use(parts);
  });
}

void Input::refuse(const Dataset& dataset, std::string_view problem) const {
  refuse(fmt::format("has a dataset {} that {}", detail::quoted(dataset.path), problem));
}

}  // namespace isokern::detail::hdf5
