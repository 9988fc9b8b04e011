#include "io/events/evt2.hpp"
#include "io/events/evt3.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/events.hpp"
#include "support/files.hpp"

namespace isokern::testing {
namespace {

using namespace std::string_literals;
using events::Sensor;
using nlohmann::json;

class Recordings : public ::testing::Test {
 protected:
  events::Events read(const std::string& bytes, events::ReadOptions options = {},
                      const std::string& name = "a.raw") {
    options.on_warning = [this](const std::string& warning) { warnings.push_back(warning); };
    return events::read(folder.write(name, bytes), options);
  }

  /// EVT3 for the event (4096, 3, 2, OFF).
  const std::string words = "\x01\x80\x02\x00\x03\x20"s;
  TemporaryFolder folder;
  std::vector<std::string> warnings;
};

TEST_F(Recordings, MatchTheFormatCases) {
  ISOKERN_NEEDS_DATA();
  int checked = 0;
  for (const json& record : reference_json("events/format_cases.json")) {
    SCOPED_TRACE(record["name"].get<std::string>());
    std::string bytes = record.value("text", "");
    const std::string hex = record.value("hex", "");
    for (size_t i = 0; i < hex.size(); i += 2)
      bytes.push_back(static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16)));
    const json given = record.value("options", json::object());
    events::ReadOptions options;
    if (given.contains("order")) options.order = given["order"];
    if (given.contains("time_unit")) options.time_unit = given["time_unit"];
    const std::string name = "a" + record["extension"].get<std::string>();
    warnings.clear();
    if (record.contains("error_line")) {
      EXPECT_ERROR(read(bytes, options, name), FormatError, "line " + record["error_line"].dump() + ":");
    } else {
      EXPECT_EQ(rows_of(read(bytes, options, name)), record["events"].get<Rows>());
    }
    EXPECT_EQ(warnings.size(), record["name"] == "half a word at the end" ? 1U : 0U);
    ++checked;
  }
  EXPECT_EQ(checked, 24);
}

bool is_built(const json& record) {
  return json::parse(devices_json())["formats"].value(record["format"].get<std::string>(), true);
}

TEST_F(Recordings, MatchTheRealRecordings) {
  ISOKERN_NEEDS_DATA();
  const json reference = reference_json("events/recordings.json");
  EXPECT_EQ(reference.size(), 17U);
  for (const auto& [name, record] : reference.items()) {
    SCOPED_TRACE(name);
    if (!is_built(record)) return report_missing("data", "this build cannot read " + name);
    events::Reader reader(data_folder() / "data/events" / name);
    std::string records;
    for (const auto& row : rows_of(reader.read_all())) {
      const std::array<size_t, 4> widths = {8, 2, 2, 1};
      for (size_t field = 0; field < row.size(); ++field)
        records.append(reinterpret_cast<const char*>(&row.at(field)), widths.at(field));
    }
    EXPECT_EQ(sha256(records), record["sha256"].get<std::string>());
    EXPECT_EQ(reader.format(), record["format"].get<std::string>());
    EXPECT_EQ(reader.sensor(), (Sensor{record["width"], record["height"]}));
    EXPECT_EQ(reader.sensor_is_inferred(), record["size_from"] == "inferred");
  }
}

TEST_F(Recordings, GiveARangeAndWhatIsWholeOfACutFile) {
  ISOKERN_NEEDS_DATA();
  const json reference = reference_json("events/recordings.json");
  for (const auto& [name, record] : reference.items()) {
    SCOPED_TRACE(name);
    if (!is_built(record)) continue;
    const std::filesystem::path path = data_folder() / "data/events" / name;
    const Rows all = rows_of(events::read(path));
    const int64_t start = all[all.size() / 3][0];
    const int64_t end = all[all.size() / 2][0];
    Rows within = all;
    std::erase_if(within, [&](const auto& row) { return row[0] < start || row[0] >= end; });
    EXPECT_TRUE(rows_of(events::read(path, {.t_start = start, .t_end = end})) == within);

    const std::string bytes = read_file(path);
    const std::string cut = bytes.substr(0, bytes.size() - (record["format"] == "aedat4" ? 999 : 3));
    if (record["format"] == "hdf5") {
      EXPECT_ERROR(read(cut), FormatError, "truncated");
      continue;
    }
    warnings.clear();
    const Rows rest = rows_of(read(cut, {}, path.filename()));
    EXPECT_THAT(warnings, ::testing::ElementsAre(::testing::HasSubstr("is cut off")));
    EXPECT_GT(rest.size(), all.size() / 2);
    EXPECT_TRUE(rest.size() <= all.size() && std::equal(rest.begin(), rest.end(), all.begin()));
  }
}

/// Words whose type is masked with `common_types` are those that the decoder takes in vectors.
template <class Decoder>
void expect_any_pieces_to_agree(unsigned common_types) {
  using Word = typename Decoder::Word;
  auto noise = random_array({20'000}, dtype_of<Word>(), 1).template to_vector<Word>();
  for (Word& word : std::span(noise).last(10'000)) {
    if (word % 13 != 0) word &= ~(Word(15 - common_types) << (8 * sizeof(Word) - 4));
  }
  const auto decode = [&](size_t piece) {
    Decoder decoder;
    detail::EventBuffer buffer(0);
    for (size_t first = 0; first < noise.size(); first += piece) {
      const auto part = std::span(noise).subspan(first, std::min(piece, noise.size() - first));
      buffer.keep(decoder.decode(part, buffer.reserve(std::ssize(part) * Decoder::kMostEventsPerWord)));
    }
    return rows_of(buffer.events({1, 1}));
  };
  const Rows whole = decode(noise.size());
  EXPECT_GT(whole.size(), 1000U);
  for_each_simd_target("cpu", [&] {
    for (const size_t piece : {1, 3, 1000}) EXPECT_EQ(decode(piece), whole);
  });
}

TEST(Decoders, CarryTheirStateAcrossPieces) {
  expect_any_pieces_to_agree<detail::Evt2Decoder>(1);
  expect_any_pieces_to_agree<detail::Evt21Decoder>(1);
  expect_any_pieces_to_agree<detail::Evt3Decoder>(2);
}

TEST_F(Recordings, StreamInChunksThatAddUpToTheWhole) {
  std::string bytes = "% evt 3.0\n% end\n";
  for (int step = 0; step < 110'000; ++step) {
    const std::array<int, 5> full_vectors = {0x8000 | step / 40, step % 7, 0x3800 | step % 5, 0x4FFF, 0x4FFF};
    for (const int word : full_vectors) bytes.append(reinterpret_cast<const char*>(&word), 2);
  }
  events::Reader reader(folder.write("long.raw", bytes));
  EXPECT_TRUE(reader.sensor_is_inferred());
  EXPECT_EQ(reader.sensor(), (Sensor{28, 7}));
  const events::Events whole = reader.read_all();
  EXPECT_EQ(whole.size(), 24 * 110'000);
  EXPECT_TRUE(same_bits(events::voxel_grid(reader), events::voxel_grid(whole)));
  reader.rewind();
  EXPECT_LT(reader.next().value_or(whole).size(), whole.size() / 2);
}

TEST_F(Recordings, ReadHeadersHoweverTheyWereSaved) {
  for (const char* header :
       {"% format EVT3;width=64;height=48\n% end\n", "% FORMAT evt3; Height=48; WIDTH=64;\r\n% END\r\n",
        "% evt 3.0 \n% geometry 64X48\n", "% note caf\xC3\xA9\n% \n% evt\t3\n% Geometry 64 x 48\n",
        "% system_ID 21\n%\n% evt 3.0\n% geometry 64x48\n% end\n"}) {
    const events::Events stream = read(header + words, {}, "A.RAW");
    EXPECT_EQ(stream.sensor(), (Sensor{64, 48})) << header;
    EXPECT_EQ(rows_of(stream), (Rows{{4096, 3, 2, 0}})) << header;
  }
  EXPECT_EQ(rows_of(read("% evt 3.0\n% " + words + "\n\x60")), (Rows{{4096, 3, 2, 0}}));
  EXPECT_EQ(read(words, {.format = "EVT3", .sensor = Sensor{9, 8}}, "a.bin").sensor(), (Sensor{9, 8}));
  EXPECT_EQ(read("% evt 3.0\n% end").size(), 0);
  EXPECT_THAT(warnings, ::testing::IsEmpty());
}

TEST_F(Recordings, NameWhatIsWrong) {
  EXPECT_ERROR(read(""), FormatError, "is empty");
  EXPECT_ERROR(read(words), FormatError, "no header that names its encoding");
  EXPECT_ERROR(read("% evt 3.0\n% geom"), FormatError, "cut off in its header");
  EXPECT_ERROR(read("% evt 4.0\n"), FormatError, "the encoding \"evt4\"");
  EXPECT_ERROR(read("% evt 3.0\n", {.format = "evt2"}), FormatError, "says that it is \"evt3\"");
  EXPECT_ERROR(read("% evt 3.0\n% geometry 99999x1\n"), FormatError, "from 1 to 65535");
  EXPECT_ERROR(read("% evt 3.0\n% a " + std::string(70'000, 'a')), FormatError, "longer than the limit");
  EXPECT_ERROR(read("\x93NUMPY", {.format = "evt3"}), FormatError, "holds npy, not evt3");
  EXPECT_ERROR(read("% evt 3.0\n", {}, "a.xyz"), FormatError, "has no known extension");
  EXPECT_ERROR(read("% Width 9\n% Height 9\n\x0E\x08", {}, "a.dat"), FormatError, "type 14 and size 8");
  EXPECT_ERROR(read("% evt 3.0\n", {.time_unit = "s"}), InvalidArgument, "a time unit applies only to");
  EXPECT_ERROR(read(words, {.format = "evt9"}), InvalidArgument, "unknown format");
  EXPECT_ERROR(events::read(folder.path() / "absent.raw"), FileError, "No such file");
  EXPECT_ERROR(events::read(folder.path()), FileError, "not a regular file");
}

}  // namespace
}  // namespace isokern::testing
