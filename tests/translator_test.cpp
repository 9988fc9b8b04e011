#include <fstream>
#include <map>

#include "backends/jit/context.hpp"
#include "backends/jit/module.hpp"
#include "math/dialect.hpp"
#include "support/devices.hpp"

namespace isokern::detail::dialect {
namespace {

// An argument hides a parameter on purpose.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
struct Spellings {
#include "spellings.cl"
};
#pragma GCC diagnostic pop

}  // namespace
}  // namespace isokern::detail::dialect

namespace isokern::testing {
namespace {

namespace jit = detail::jit;

jit::Translation translated_file(const std::string& text, jit::Language language = jit::Language::opencl,
                                 std::string_view kernel = "k") {
  const std::map<std::string_view, std::string_view> files = {
      {"a.cl", text}, {"sound.cl", "u32 one() { return 1; }"}, {"faulty.cl", "\n#if THREADS\n"}};
  return jit::translate({"a.cl", kernel, {{"THREADS", 1}, {"A", 1}, {"B", 0}, {"NEGATIVE", -1}}}, language,
                        [&](std::string_view file) { return files.at(file); });
}

/// What becomes of a kernel's body, on one line.
std::string translated_body(const std::string& body) {
  std::string source = translated_file("void k() {\n" + body + "\n}").source;
  source = source.substr(source.find('{', source.find("void k(")) + 2);
  source.resize(source.find("}\nkernel "));
  std::ranges::replace(source, '\n', ' ');
  return source;
}

class Translation : public DeviceTest {};
ISOKERN_ON(Translation, "opencl", "webgpu");

TEST_P(Translation, ComputesWhatCppDoes) {
  std::vector<uint32_t> expected(128);
  detail::dialect::Spellings{expected.data(), 0, {}}.all_spellings();

  std::ifstream file("tests/spellings.cl");
  const auto context = jit::Context::of(device);
  const auto [source, interface] = translated_file({std::istreambuf_iterator<char>(file), {}},
                                                   context->runtime().language(), "all_spellings");
  const Array results = Array::zeros({std::ssize(expected)}, DType::uint32, device);
  const jit::Launch launch{.program = context->compile(source, jit::kEntryPoint),
                           .arguments = {context->locate(results.raw_data(), results.size_bytes()),
                                         jit::Bytes(interface.block_bytes)},
                           .threads = 1,
                           .group_threads = 1};
  context->runtime().submit({&launch, 1});
  EXPECT_EQ(results.to_vector<uint32_t>(), expected);
}

TEST(Translator, DecidesConditionsByTheHostsMacros) {
  for (const auto& [condition, holds] : std::map<std::string, bool>{{"A && B", false},
                                                                    {"B || A", true},
                                                                    {"A == 2", false},
                                                                    {"B - A < 0", true},
                                                                    {"defined B", true}}) {
    EXPECT_EQ(translated_body("#if " + condition + "\nyes;\n#else\nno;\n#endif"), holds ? "yes ; " : "no ; ")
        << condition;
  }
}

TEST(Translator, UnrollsWhatItCanAndKeepsTheRest) {
  EXPECT_EQ(translated_body("UNROLL for (u32 i = A; i <= 2; i++) f(i);"),
            "{ const u32 i = 1u ; f ( i ) ; } { const u32 i = 2u ; f ( i ) ; } ");
  EXPECT_EQ(translated_body("#pragma unroll\nfor (u32 i = 0; i < 1; i++) while (x) break;"),
            "{ const u32 i = 0u ; while ( x ) { break ; } } ");
  EXPECT_EQ(translated_body("UNROLL for (u32 i = 2; i >= 0; i--) f(i);"),
            "for ( u32 i = 2u ; i >= 0u ; i -- ) { f ( i ) ; } ");
}

TEST(Translator, ReadsTextAsAPreprocessorDoes) {
  EXPECT_EQ(translated_body("a; // b; \\\nc;\nd;"), "a ; d ; ");
  EXPECT_EQ(translated_body("/* /* */ a; /* */"), "a ; ");
  EXPECT_EQ(translated_body("#\r\n  # define X /* one\r\n line */ \\\r\n 1e-5\r\nf(X);"), "f ( 1e-5 ) ; ");
  EXPECT_EQ(translated_body("#define X (Y + 1)\n#define Y X\nf(X);"), "f ( ( X + 1u ) ) ; ");
  EXPECT_EQ(translated_body("if (a) if (b) x; else y;"), "if ( a ) { if ( b ) { x ; } else { y ; } } ");
  EXPECT_THAT(
      translated_file("#include \"sound.cl\" // \"no.cl\"\n#include \"sound.cl\"\nvoid k() { one(); }")
          .source,
      ::testing::HasSubstr("u32 one("));
}

TEST(Translator, RefusesAFileWithTheLine) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"#if A && C\n#endif", "a.cl:2: C is not defined"},
           {"#if A +\n#endif", "a.cl:2: this condition is not a constant integer"},
           {"#if A / B\n#endif", "a.cl:2: this condition is not a constant integer"},
           {"#if A", "a.cl:2: this #if has no #endif"},
           {"#endif", "a.cl:2: this #endif has no #if"},
           {"#if A\n#else\n#else\n#endif", "a.cl:4: this #else has no #if"},
           {"#define F(x) x", "a.cl:2: the macro F has arguments"},
           {"#define", "a.cl:2: more must follow define"},
           {"#define X 1\n#define X 2", "a.cl:3: X is defined already"},
           {"#pragma unroll 4", "a.cl:2: the dialect has no #pragma unroll 4"},
           {"#error too wide", "a.cl:2: #error too wide"},
           {"#include <cstdint>", "a.cl:2: the dialect has no #include"},
           {"#include \"none.cl\"", "a.cl:2: there is no file none.cl"},
           {"#include \"faulty.cl\"", "faulty.cl:2: this #if has no #endif"},
           {"/* two\nlines */ /* open", "a.cl:3: this comment has no end"},
           {"u3\\\n2 f() {}", "a.cl:3: put a space before the backslash"},
           {"void k() { f(; }", "a.cl:2: this } closes nothing"},
           {"void k() {", "a.cl:2: this { is not closed"},
           {"const u32 x = 1;", "a.cl:2: expected (, not x"},
           {"typedef struct { u32 a, b; } S;", "a.cl:2: expected ;, not ,"},
           {"void f(u32* x) {}", "a.cl:2: expected a name, not *"},
           {"BUFER(u32, x);", "a.cl:2: expected a name, not ("},
           {"PARAMETER(bool, x);", "a.cl:2: a PARAMETER cannot be of the type bool"},
           {"typedef struct { u64 a; u64 b; u64 c; u64 d; } S;\nPARAMETER(S, x);",
            "a.cl:3: a PARAMETER cannot"},
           {"typedef struct { u32 a; u32 b; } S;\nBUFFER(S, x);", "a.cl:3: a BUFFER cannot"},
           {"void k() {}\nvoid k(u32 x) {}", "a.cl:3: k is declared already"},
           {"void k() { f(); }\nvoid f() {}", "a.cl:2: f must be defined before"},
           {"BUFFER(u32, x);\nvoid k() { u32 x = 1; }", "a.cl:3: x hides"},
           {"PARAMETER(u32, x);\nvoid k() { u32 x = 1; }", "a.cl:3: x hides"},
           {"void f() {}", "a.cl: there is no kernel k"}}) {
    const std::string file = "// The first line.\n" + text;
    EXPECT_ERROR(translated_file(file), BackendError, message);
  }
}

TEST(Translator, RefusesAStatementWithTheLine) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"x = f32(-1);", "this is a negative integer"},
           {"x = (1 - 2) / 2;", "this is a negative integer"},
           {"x = ~0 >> n;", "this is a negative integer"},
           {"x = f32(1 << 31);", "this is a negative integer"},
           {"x = NEGATIVE;", "the host gives NEGATIVE as -1"},
           {"x = y * 2654435761 >> 8;", "2654435761 has 64 bits in C++"},
           {"x = 1ul;", "1ul has 64 bits in C++"},
           {"x = y * -0.1;", "0.1 makes this a double"},
           {"x = 1e-5 < y;", "1e-5 makes this a double"},
           {"x = 09;", "09 is not a number"},
           {"x = 1.0L;", "1.0L is not a number"},
           {"x = 0xE+1;", "0xE+1 is not a number"},
           {"x = 'a';", "the dialect has no '"},
           {"x = a ? b : c;", "the dialect has no ?:"},
           {"do { x++; } while (x < 2);", "the dialect has no do"},
           {"int x = 0;", "the dialect has no int"},
           {"u32 x = 0, y = 1;", "the dialect declares or assigns one variable at a time"},
           {"u32 x[2];", "the dialect has no local arrays"},
           {"u32 thread_index = 0;", "thread_index hides"},
           {"UNROLL while (x) x--;", "expected for, not while"},
           {"x = 1 if (x) y = 2;", "expected ;, not if"}}) {
    const std::string body = text;
    EXPECT_ERROR(translated_body(body), BackendError, "a.cl:2: " + message);
  }
}

}  // namespace
}  // namespace isokern::testing
