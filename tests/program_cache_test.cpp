#include "backends/program_cache.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <fstream>

#include "support/devices.hpp"
#include "support/files.hpp"

namespace isokern::testing {
namespace {

namespace fs = std::filesystem;
using detail::ProgramCache;
using detail::ProgramKey;

class ProgramsOnDisk : public ::testing::Test {
 protected:
  static constexpr ProgramKey kKey{"source", "device", "driver"};
  static constexpr uid_t kNobody = 65534;

  std::vector<fs::path> files() const { return {fs::directory_iterator(folder), fs::directory_iterator()}; }

  /// Starts a process that succeeds if `check` holds.
  template <class Check>
  static pid_t start(const Check& check) {
    const pid_t child = fork();
    if (child == 0) _exit(check() ? 0 : 1);
    return child;
  }

  static bool succeeds(pid_t child) {
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
  }

  TemporaryFolder temporary;
  fs::path folder = temporary.path() / "caches/isokern";
  ProgramCache cache{folder};
};

TEST_F(ProgramsOnDisk, AreFoundByTheirWholeKey) {
  const std::string program("code\0\xff", 6);
  EXPECT_EQ(cache.find(kKey), std::nullopt);
  cache.store(kKey, program);
  EXPECT_EQ(ProgramCache(folder).find(kKey), program);
  for (const ProgramKey& other : {ProgramKey{"other", "device", "driver"},
                                  {"source", "other", "driver"},
                                  {"source", "device", "other"},
                                  {"sourced", "evice", "driver"}})
    EXPECT_EQ(cache.find(other), std::nullopt);
}

TEST_F(ProgramsOnDisk, LiveWhereTheEnvironmentSays) {
  const auto folder_with = [](const char* named, const char* caches, const char* home) {
    const ScopedVariable variables[] = {
        {"ISOKERN_CACHE_DIR", named}, {"XDG_CACHE_HOME", caches}, {"HOME", home}};
    return ProgramCache().folder();
  };
  EXPECT_EQ(ProgramCache().folder(), "") << "the tests must stay out of the user's cache";
  EXPECT_EQ(folder_with("/named", "/caches", "/home"), "/named");
  EXPECT_EQ(folder_with("", "/caches", "/home"), "/caches/isokern");
  EXPECT_EQ(folder_with("", "relative", "/home"), "/home/.cache/isokern");
  EXPECT_EQ(folder_with("", "", ""), "");
  EXPECT_EQ(folder_with("off", "/caches", "/home"), "");
  ProgramCache().store(kKey, "code");
  EXPECT_EQ(ProgramCache().find(kKey), std::nullopt);
}

TEST_F(ProgramsOnDisk, AreForTheirUserAlone) {
  const mode_t mask = umask(0);
  cache.store(kKey, "code");
  umask(mask);
  const fs::path entry = files().at(0);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(entry).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  for (const fs::path& path : {folder, entry}) {
    for (const fs::perms others : {fs::perms::group_write, fs::perms::others_write}) {
      fs::permissions(path, others, fs::perm_options::add);
      EXPECT_EQ(cache.find(kKey), std::nullopt) << path;
      fs::permissions(path, others, fs::perm_options::remove);
      EXPECT_EQ(cache.find(kKey), "code");
    }
  }
  fs::permissions(folder, fs::perms::all);
  cache.store({"other", "device", "driver"}, "code");
  EXPECT_EQ(files().size(), 1);
}

TEST_F(ProgramsOnDisk, OfAnotherOwnerAreIgnored) {
  cache.store(kKey, "code");
  for (const fs::path& path : {folder, files().at(0)}) {
    if (chown(path.c_str(), kNobody, -1) != 0) GTEST_SKIP() << "only root can give a file away";
    EXPECT_EQ(cache.find(kKey), std::nullopt) << path;
    ASSERT_EQ(chown(path.c_str(), geteuid(), -1), 0);
  }
}

TEST_F(ProgramsOnDisk, AreReplacedWhenDamaged) {
  cache.store({"other", "device", "driver"}, "other code");
  const std::string misplaced = read_file(files().at(0));
  fs::remove_all(folder);
  cache.store(kKey, "code");
  const fs::path entry = files().at(0);
  const std::string whole = read_file(entry);
  std::vector<std::string> damaged = {misplaced, whole + "x"};
  for (size_t place = 0; place < whole.size(); ++place) {
    damaged.push_back(whole.substr(0, place));
    damaged.emplace_back(whole)[place] ^= 1;
  }
  for (const std::string& bytes : damaged) {
    std::ofstream(entry, std::ios::binary) << bytes;
    EXPECT_EQ(cache.find(kKey), std::nullopt);
    cache.store(kKey, "code");
    EXPECT_EQ(cache.find(kKey), "code");
  }
}

TEST_F(ProgramsOnDisk, AreNotKeptWhereNoFolderCanBe) {
  const fs::path file = temporary.write("file", "text");
  for (const fs::path& path : {file, file / "below"}) {
    ProgramCache(path).store(kKey, "code");
    EXPECT_EQ(ProgramCache(path).find(kKey), std::nullopt);
  }
  EXPECT_EQ(read_file(file), "text");
}

TEST_F(ProgramsOnDisk, AreStillReadFromAReadOnlyFolder) {
  EXPECT_TRUE(succeeds(start([&] {
    // Root may write anywhere.
    if (geteuid() == 0 && (chown(temporary.path().c_str(), kNobody, -1) != 0 || setuid(kNobody) != 0))
      return false;
    cache.store(kKey, "code");
    fs::permissions(folder, fs::perms::owner_write, fs::perm_options::remove);
    cache.store(kKey, "newer code");
    return cache.find(kKey) == "code";
  })));
  fs::permissions(folder, fs::perms::owner_all);
}

TEST_F(ProgramsOnDisk, LeaveNothingBehindWithoutRoom) {
  cache.store(kKey, "code");
  EXPECT_TRUE(succeeds(start([&] {
    const rlimit small{100, 100};
    if (setrlimit(RLIMIT_FSIZE, &small) != 0) return false;
    cache.store(kKey, std::string(1000, 'x'));
    return cache.find(kKey) == "code";
  })));
  EXPECT_EQ(files().size(), 1);
}

TEST_F(ProgramsOnDisk, AreAlwaysWholeWhileProcessesReplaceThem) {
  const auto program_of = [](char letter) { return std::string(1000 * static_cast<size_t>(letter), letter); };
  std::vector<pid_t> children;
  for (const char letter : {'a', 'b', 'c', 'd'}) {
    children.push_back(start([&] {
      for (int turn = 0; turn < 40; ++turn) {
        cache.store(kKey, program_of(letter));
        const std::optional<std::string> found = cache.find(kKey);
        if (!found || *found != program_of(found->at(0))) return false;
      }
      return true;
    }));
  }
  for (const pid_t child : children) EXPECT_TRUE(succeeds(child));
  EXPECT_EQ(files().size(), 1);
}

TEST_F(ProgramsOnDisk, MakeRoomByDroppingTheLongestUnused) {
  constexpr int64_t kRoom = 3 * ProgramCache::kLeastEntryBytes;
  const ProgramCache small(folder, kRoom);
  const auto key = [](const char* source) { return ProgramKey{source, "device", "driver"}; };
  for (const char* source : {"a", "b", "c"}) {
    small.store(key(source), source);
    for (const fs::path& file : files())
      fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  }
  const fs::path foreign = temporary.write("caches/isokern/notes.isokern", std::string(kRoom, 'x'));
  EXPECT_EQ(small.find(key("a")), "a");
  small.store(key("d"), "d");
  small.store(key("huge"), std::string(kRoom, 'x'));
  for (const char* source : {"a", "c", "d"}) EXPECT_EQ(small.find(key(source)), source);
  for (const char* source : {"b", "huge"}) EXPECT_EQ(small.find(key(source)), std::nullopt);
  EXPECT_TRUE(fs::exists(foreign));
}

}  // namespace
}  // namespace isokern::testing
