#include "lockstep/spec/mistaken_files.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "lockstep/spec/hlo/lexer.h"
#include "lockstep/spec/text.h"

namespace lockstep {
namespace {

using std::string_view_literals::operator""sv;

struct Encoding {
  std::string_view first_bytes;
  const char* name;
  const char* command;
};

constexpr auto kEncodings = std::to_array<Encoding>({
    {"\xFF\xFE\0\0"sv, "UTF-32 rather than UTF-8", "iconv -f UTF-32 -t UTF-8"},
    {"\0\0\xFE\xFF"sv, "UTF-32 rather than UTF-8", "iconv -f UTF-32 -t UTF-8"},
    {"\xFF\xFE", "UTF-16 rather than UTF-8", "iconv -f UTF-16 -t UTF-8"},
    {"\xFE\xFF", "UTF-16 rather than UTF-8", "iconv -f UTF-16 -t UTF-8"},
    {"\x1F\x8B", "compressed with gzip", "gzip -d"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd", "zstd -d"},
    {"\xFD\x37zXZ", "compressed with xz", "xz -d"},
    {"BZh91AY&SY", "compressed with bzip2", "bzip2 -d"},
});

struct Format {
  const char* noun;
  const char* way_out;  // Null: get the kind of file that is wanted.
};

// By FileKind. `way_out` is where such a file belongs.
constexpr auto kOwnFormats = std::to_array<Format>({
    {"HLO text", "a module goes first, as in `lockstep check MODULE --plan ASSIGNMENT`"},
    {"a buffer assignment", "give it as in `lockstep check MODULE --plan ASSIGNMENT`"},
    {"a trace, race or history", "give it to `lockstep replay`"},
    {"an .npz archive", "tensors go after --inputs or --expect, and other archives need unpacking"},
});

// By FileKind.
constexpr std::array kHowToGet = {
    "in JAX, `jax.jit(f).lower(*args).compile().as_text()` gives that, and any XLA writes it to "
    "DIR/*after_optimizations.txt under XLA_FLAGS='--xla_dump_to=DIR --xla_dump_hlo_as_text'",
    "XLA dumps that as *after_optimizations-buffer-assignment.txt",
    "`lockstep fuzz` saves those",
    "write one with `numpy.savez(path, d0_p0=array, ...)`, a key for each device and parameter",
};

// By FileKind: how the text begins.
constexpr std::array kOpenings = {"HloModule"sv, "BufferAssignment:"sv, R"({"lockstep")"sv};

constexpr Format kMlir = {"StableHLO or other MLIR"};
constexpr Format kTextProto = {"a text HloProto"};
constexpr Format kReport = {"one of XLA's reports on memory"};
constexpr Format kPicture = {"a web page or a drawing"};
constexpr Format kPythonString = {"a Python string with its quotes and escapes",
                                  "write it out with print() or write(), not repr()"};

constexpr auto kFormatsByOpening = std::to_array<std::pair<std::string_view, Format>>({
    {"PK\3\4", kOwnFormats[static_cast<int>(FileKind::kTensors)]},
    {"\x93NUMPY", {"a single array as numpy.save writes it (.npy)"}},
    {"ML\xEFR", {"MLIR bytecode"}},
    {"module @", kMlir},
    {"module attributes", kMlir},
    {"func.func ", kMlir},
    {"#loc", kMlir},
    {"\"builtin.module\"", kMlir},
    {"{ lambda ", {"a jaxpr"}},
    {"hlo_module {", kTextProto},
    {"name: \"", kTextProto},
    {"HloLiveRange (", kReport},
    {"Memory Space:", kReport},
    {"Total bytes", kReport},
    {"digraph G {", kPicture},
    {"<!DOCTYPE", kPicture},
    {"<html", kPicture},
    {"'HloModule", kPythonString},
    {"\"HloModule", kPythonString},
    {"b'HloModule", kPythonString},
    {"<jax", {"the repr() of an object of JAX"}},
    {"version https://git-lfs", {"a Git LFS pointer", "fetch the file with `git lfs pull`"}},
});

bool Has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// `text` starts at its first token.
std::optional<Format> Recognize(std::string_view text) {
  for (const auto& [opening, format] : kFormatsByOpening) {
    if (text.starts_with(opening)) return format;
  }
  const std::string_view head = text.substr(0, 256);
  if (head.starts_with("let ") && Has(head, "{ lambda ")) return Format{"a jaxpr"};
  if ((head.starts_with("module") || head.starts_with('#')) && Has(text, "func.func")) return kMlir;
  const auto is_binary = [](unsigned char c) {
    return c < ' ' && c != '\x1B' && !absl::ascii_isspace(c);
  };
  if (std::ranges::any_of(head, is_binary)) {
    return Format{"binary data, perhaps a serialized HloProto"};
  }
  return std::nullopt;
}

// For a log, a chat or a terminal's screen that has the wanted text somewhere within.
std::optional<std::string> ExplainSurroundings(std::string_view text, size_t first_token,
                                               std::string_view opening) {
  const size_t start = text.find(opening, first_token);
  if (start == std::string_view::npos) return std::nullopt;
  const std::string_view before = text.substr(0, start);
  const size_t line_start = before.find_last_of("\r\n") + 1;
  const std::string_view prefix = before.substr(line_start);
  const std::string where = absl::StrCat("`", std::string(opening), "` on line ",
                                         std::ranges::count(before, LineEnd(text)) + 1);
  if (Has(before.substr(first_token), "\x1B[")) {
    return absl::StrCat(where, R"( follows a terminal's colour codes; remove them with )",
                        R"(`sed 's/\x1b\[[0-9;]*m//g'`)");
  }
  if (prefix.ends_with("] ") && std::ranges::count(prefix, ']') == 1) {
    return absl::StrCat(where, " follows a log's prefix; keep only the lines that belong to it, ",
                        "and remove the prefixes with `sed -E 's/^[^]]*:[0-9]+] //'`");
  }
  // What has a brace, or follows a comment's mark, may be a module with an error of its own.
  if (Has(before.substr(first_token), "{") || Has(prefix, "//")) return std::nullopt;
  if (prefix.find_first_not_of(" \t") != std::string_view::npos) {
    return where + " follows other text, such as a log's prefix; remove that from every line";
  }
  return where + " follows other text; remove the lines before it, and any after the end";
}

}  // namespace

std::optional<std::string> ExplainEncoding(std::string_view bytes) {
  for (const auto& [first_bytes, name, command] : kEncodings) {
    if (bytes.starts_with(first_bytes)) {
      return absl::StrCat("this is ", name, "; pass it through `", command, "`");
    }
  }
  if (bytes.size() >= 4 && (bytes[0] == 0) != (bytes[1] == 0) &&
      (bytes[2] == 0) != (bytes[3] == 0)) {
    return "this looks like UTF-16, by its zero bytes; save it as UTF-8";
  }
  return std::nullopt;
}

std::optional<std::string> ExplainMistakenFile(std::string_view bytes, FileKind wanted) {
  if (std::optional<std::string> explanation = ExplainEncoding(bytes)) return explanation;
  const std::string_view text = WithoutByteOrderMark(bytes);
  const size_t first_token = hlo::Lexer(text, "").offset();
  const std::string_view rest = text.substr(first_token);
  const auto* opening =
      std::ranges::find_if(kOpenings, [&](std::string_view own) { return rest.starts_with(own); });
  const std::optional<Format> found =
      opening != kOpenings.end() ? kOwnFormats[opening - kOpenings.begin()] : Recognize(rest);
  const auto kind = static_cast<size_t>(wanted);
  if (!found) {
    if (wanted == FileKind::kTensors) return std::nullopt;
    return ExplainSurroundings(text, first_token, kOpenings[kind]);
  }
  if (std::string_view(found->noun) == kOwnFormats[kind].noun) return std::nullopt;
  return absl::StrCat("this is ", found->noun, ", not ", kOwnFormats[kind].noun, "; ",
                      found->way_out != nullptr ? found->way_out : kHowToGet[kind]);
}

}  // namespace lockstep
