#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace isokern::testing {

/// A new folder that goes away with its content.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path write(const std::string& name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);

/// These two take a path within the reference data.
nlohmann::json reference_json(const std::string& name);
/// The fields of each row after the header.
std::vector<std::vector<std::string>> reference_csv(const std::string& name);

/// Numbers, decimal or hexadecimal, between spaces.
std::vector<double> parse_numbers(const std::string& text);

std::string sha256(std::string_view bytes);

}  // namespace isokern::testing
