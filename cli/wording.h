// Phrases and lines that the output of every command is made of.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace lockstep::cli {

// "1 device", "2 devices".
std::string Counted(int64_t count, const char* noun);

// A line for each, which begins with "note: ".
std::string NoteLines(const std::vector<std::string>& notes);

// `opening` and the words, each after a space. Later lines are indented by two spaces.
std::string Wrapped(std::string opening, const std::vector<std::string>& words, size_t width);

// "heading: one, two", or nothing if there are no items.
std::string WrappedList(const std::string& heading, std::vector<std::string> items);

}  // namespace lockstep::cli
