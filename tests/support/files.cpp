#include "support/files.hpp"

#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <array>
#include <fstream>
#include <random>
#include <sstream>

#include "support/devices.hpp"

namespace isokern::testing {

TemporaryFolder::TemporaryFolder()
    : path_(std::filesystem::temp_directory_path() /
            fmt::format("isokern-test-{:x}", std::random_device()())) {
  std::filesystem::create_directory(path_);
}

TemporaryFolder::~TemporaryFolder() { std::filesystem::remove_all(path_); }

std::filesystem::path TemporaryFolder::write(const std::string& name, std::string_view bytes) const {
  std::ofstream(path_ / name, std::ios::binary) << bytes;
  return path_ / name;
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

nlohmann::json reference_json(const std::string& name) {
  return nlohmann::json::parse(read_file(data_folder() / "reference" / name));
}

std::vector<std::vector<std::string>> reference_csv(const std::string& name) {
  std::ifstream file(data_folder() / "reference" / name);
  std::vector<std::vector<std::string>> rows;
  std::string line;
  for (std::getline(file, line); std::getline(file, line);) {
    std::istringstream fields(line);
    rows.emplace_back();
    for (std::string field; std::getline(fields, field, ',');) rows.back().push_back(field);
  }
  if (rows.empty()) throw std::runtime_error("the reference table " + name + " is missing or empty");
  return rows;
}

std::vector<double> parse_numbers(const std::string& text) {
  std::istringstream words(text);
  std::vector<double> numbers;
  for (std::string word; words >> word;) numbers.push_back(std::strtod(word.c_str(), nullptr));
  return numbers;
}

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), hash.data());
  return fmt::format("{:02x}", fmt::join(hash, ""));
}

}  // namespace isokern::testing
