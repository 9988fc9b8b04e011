#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace isokern::testing {
namespace {

using namespace std::string_literals;

class Npy : public ::testing::Test {
 protected:
  Array load(const std::string& header, const std::string& data) const {
    return load_npy(folder.write(
        "a.npy", "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header + data));
  }

  TemporaryFolder folder;
};

TEST_F(Npy, KeepsEveryDtypeAndShape) {
  for (int dtype = 0; dtype <= static_cast<int>(DType::float64); ++dtype) {
    for (const Shape& shape : std::vector<Shape>{{}, {0}, {5}, {2, 0, 3}, {3, 4, 5}}) {
      const Array array = random_array(shape, static_cast<DType>(dtype), 1);
      save_npy(folder.path() / "a.npy", array);
      EXPECT_TRUE(same_bits(load_npy(folder.path() / "a.npy"), array));
    }
  }
}

TEST_F(Npy, ReadsBigEndianAndFortranOrder) {
  const Array array =
      load("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n", "\0\1\0\4\0\2\0\5\0\3\xFF\xFA"s);
  EXPECT_TRUE(same_bits(array, vector_of(DType::int16, {1, 2, 3, 4, 5, -6}).reshape({2, 3})));
  EXPECT_EQ(load(R"({"shape":(1L,),"fortran_order":False,"descr":"|u1"})", "\7").item<uint8_t>(), 7);
}

TEST_F(Npy, NamesWhatIsWrong) {
  const auto header = [](const std::string& descr, const std::string& shape) {
    return "{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + "}";
  };
  EXPECT_ERROR(load(header("'<f4'", "(2,)"), "1234567"), FormatError, "needs 8 bytes of data and it has 7");
  EXPECT_ERROR(load(header("'<f4'", "(1000000000000000,)"), ""), FormatError, "is cut off");
  EXPECT_ERROR(load(header("'<f4'", "(4294967296, 4294967296)"), ""), FormatError, "too large");
  EXPECT_ERROR(load(header("'<f4'", "(-1,)"), ""), FormatError, "no valid shape");
  EXPECT_ERROR(load(header("'|O'", "(1,)"), ""), FormatError, "the dtype \"O\"");
  EXPECT_ERROR(load(header("[('t', '<i8')]", "(1,)"), ""), FormatError, "named fields");
  EXPECT_ERROR(load_npy(folder.write("a.npy", "1,2,3\n")), FormatError, "is not a NumPy .npy file");
  EXPECT_ERROR(load_npy(folder.write("a.npy", "PK\3\4")), FormatError, ".npz");
}

TEST_F(Npy, RefusesEveryTruncation) {
  save_npy(folder.path() / "whole.npy", random_array({3}, DType::int32, 1));
  const std::string whole = read_file(folder.path() / "whole.npy");
  for (size_t length = 0; length < whole.size(); ++length) {
    EXPECT_THROW(load_npy(folder.write("a.npy", whole.substr(0, length))), FormatError) << length;
  }
}

TEST_F(Npy, WritesThroughALinkAndNotOverAFolder) {
  const auto target = folder.write("target.npy", "old");
  std::filesystem::create_symlink(target, folder.path() / "link.npy");
  const auto owner_only = std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;
  std::filesystem::permissions(target, owner_only);
  save_npy(folder.path() / "link.npy", vector_of(DType::int8, {3}));
  EXPECT_EQ(std::filesystem::status(target).permissions(), owner_only);
  std::filesystem::remove(target);
  save_npy(folder.path() / "link.npy", vector_of(DType::int8, {4}));
  EXPECT_EQ(load_npy(target).item<int8_t>(), 4);
  EXPECT_ERROR(save_npy(folder.path(), Array()), FileError, "not a regular file");
  EXPECT_ERROR(save_npy(folder.path() / "absent/a.npy", Array()), FileError, "No such file");
}

}  // namespace
}  // namespace isokern::testing
